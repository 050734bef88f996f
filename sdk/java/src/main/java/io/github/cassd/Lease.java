package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import java.util.List;
import org.junit.jupiter.api.extension.ExtensionContext.Store.CloseableResource;

/**
 * What a class or a test has been given, which is a scope or else a cluster. JUnit closes it at the end of that class or test,
 * before 5.13 as a CloseableResource and since then as an AutoCloseable.
 */
record Lease(Scope scope, CassdCluster cluster, CqlSession session, Runnable release) implements CloseableResource, AutoCloseable {
  static Lease within(Scope parent) {
    Scope scope = parent.enter();
    return new Lease(scope, null, scope.database.session.standIn, scope::leave);
  }

  /** A cluster has no checkpoints, so only a new one is clean. */
  static Lease ofNewCluster(Cassd annotation) {
    CassdOptions options = CassdOptions.of(annotation);
    CassdCluster cluster = CassdCluster.start(options);
    TestSession session;
    try {
      List<CassdNode> nodes = cluster.nodes();
      Database.createKeyspace(nodes.get(0), options, annotation.keyspace(), Math.min(3, DriverSettings.contactPoints(nodes).size()));
      session = new TestSession(nodes, annotation.keyspace(), annotation.session());
      // The session connects now, so that it meets a stopped node as a running application would.
      session.standIn.getMetadata();
    } catch (RuntimeException e) {
      cluster.close();
      throw e;
    }
    return new Lease(null, cluster, session.standIn, () -> {
      boolean died = !cluster.process.isAlive();
      session.close();
      cluster.close();
      if (died) {
        throw cluster.process.failure("cassd is no longer running", null);
      }
    });
  }

  /** Returns the value for a parameter or a field, or null if there is none of that type. */
  Object valueOf(Class<?> type) {
    if (type == CassdServer.class) {
      return scope == null ? null : scope.database.server;
    }
    return type == CassdCluster.class ? cluster : session;
  }

  @Override
  public void close() {
    release.run();
  }
}
