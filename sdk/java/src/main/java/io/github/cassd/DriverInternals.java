package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.context.DriverContext;
import com.datastax.oss.driver.api.core.session.ProgrammaticArguments;
import com.datastax.oss.driver.internal.core.context.DefaultDriverContext;
import com.datastax.oss.driver.internal.core.context.InternalDriverContext;
import com.datastax.oss.driver.internal.core.cql.CqlPrepareAsyncProcessor;
import com.datastax.oss.driver.internal.core.metadata.token.ReplicationStrategyFactory;
import java.util.Map;

/**
 * What only the driver's internal classes can do. Any release may change them, so each use catches LinkageError, and then leaves
 * the driver to behave as usual. No other class may import them.
 */
final class DriverInternals {
  private static final Map<String, String> ONE_REPLICA =
      Map.of("class", "org.apache.cassandra.locator.SimpleStrategy", "replication_factor", "1");

  private DriverInternals() {}

  /** Builds sessions for a server that stands for every replica. The driver would warn of each factor above 1. */
  static final class OneReplicaBuilder extends CqlSessionBuilder {
    @Override
    protected DriverContext buildContext(DriverConfigLoader loader, ProgrammaticArguments arguments) {
      try {
        return OneReplicaContext.linked(loader, arguments);
      } catch (LinkageError e) {
        report("The driver may warn of replication factors", e);
        return super.buildContext(loader, arguments);
      }
    }
  }

  private static final class OneReplicaContext extends DefaultDriverContext {
    private OneReplicaContext(DriverConfigLoader loader, ProgrammaticArguments arguments) {
      super(loader, arguments);
    }

    /** Uses the factory once, so that a mismatch shows here, and not later on one of the driver's threads. */
    static DriverContext linked(DriverConfigLoader loader, ProgrammaticArguments arguments) {
      OneReplicaContext context = new OneReplicaContext(loader, arguments);
      context.getReplicationStrategyFactory().newInstance(ONE_REPLICA);
      return context;
    }

    @Override
    protected ReplicationStrategyFactory buildReplicationStrategyFactory() {
      ReplicationStrategyFactory usual = super.buildReplicationStrategyFactory();
      return replication -> usual.newInstance(ONE_REPLICA);
    }
  }

  /** Makes the next prepare of each text ask the server. The statements that have been prepared go on working. */
  static void forgetPrepared(CqlSession session) {
    try {
      if (session.getContext() instanceof InternalDriverContext context) {
        for (Object processor : context.getRequestProcessorRegistry().getProcessors()) {
          if (processor instanceof CqlPrepareAsyncProcessor preparer) {
            preparer.getCache().invalidateAll();
          }
        }
      }
    } catch (LinkageError e) {
      report("The driver may keep statements that it prepared for another test's tables", e);
    }
  }

  private static void report(String consequence, LinkageError cause) {
    System.getLogger(DriverInternals.class.getName()).log(System.Logger.Level.INFO, consequence + ": " + cause);
  }
}
