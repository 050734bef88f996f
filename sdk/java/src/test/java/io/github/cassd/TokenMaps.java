package io.github.cassd;

import static org.assertj.core.api.Assertions.assertThat;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import ch.qos.logback.classic.spi.ILoggingEvent;
import ch.qos.logback.core.read.ListAppender;
import com.datastax.oss.driver.api.core.CqlSession;
import java.nio.ByteBuffer;
import java.util.List;
import org.slf4j.LoggerFactory;

public final class TokenMaps {
  private TokenMaps() {}

  /** Makes the session compute the token map of a keyspace with five replicas, and returns the driver's warnings. */
  public static List<String> complaints(CqlSession session) {
    String local = session.getMetadata().getNodes().values().iterator().next().getDatacenter();
    var logger = (Logger) LoggerFactory.getLogger("com.datastax.oss.driver.internal.core.metadata.token");
    var warnings = new ListAppender<ILoggingEvent>();
    warnings.start();
    logger.addAppender(warnings);
    logger.setLevel(Level.WARN);
    try {
      session.execute("CREATE KEYSPACE wide WITH replication = {'class': 'NetworkTopologyStrategy', '" + local + "': 5}");
      var metadata = session.refreshSchema();
      assertThat(metadata.getKeyspace("wide").orElseThrow().getReplication()).containsEntry(local, "5");
      assertThat(metadata.getTokenMap().orElseThrow().getReplicas("wide", ByteBuffer.allocate(1))).hasSize(1);
    } finally {
      logger.detachAppender(warnings);
    }
    String prefix = "[" + session.getName() + "]";
    return warnings.list.stream().map(ILoggingEvent::getFormattedMessage).filter(line -> line.startsWith(prefix)).toList();
  }
}
