package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlIdentifier;
import com.datastax.oss.driver.api.core.CqlSession;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Collectors;

/** A server and the sessions that return to a clean state with it. */
final class Database {
  /** A clean state: a checkpoint, and the keyspace that each session was using. */
  record State(String checkpoint, CqlIdentifier keyspace, Map<CqlSession, CqlIdentifier> applicationKeyspaces) {}

  final CassdServer server;
  final TestSession session;
  final Scope root = new Scope(this);
  private final Supplier<List<CqlSession>> applicationSessions;
  private byte[] schemaVersion;

  Database(Cassd annotation, CassdOptions options, String keyspace, Supplier<List<CqlSession>> applicationSessions) {
    this.applicationSessions = applicationSessions;
    server = CassdServer.launch(options);
    try {
      createKeyspace(server, options, keyspace, 1);
      session = new TestSession(List.of(server), keyspace, annotation.session());
    } catch (RuntimeException e) {
      server.close();
      throw e;
    }
  }

  /** An application that makes its own tables still needs a keyspace to connect to. Migrations must make theirs. */
  static void createKeyspace(CassdNode node, CassdOptions options, String keyspace, int replicas) {
    if (!keyspace.isEmpty() && options.init.isEmpty()) {
      node.execute("CREATE KEYSPACE IF NOT EXISTS " + CqlIdentifier.fromCql(keyspace).asCql(false)
          + " WITH replication = {'class': 'NetworkTopologyStrategy', 'replication_factor': " + replicas + "}");
    }
  }

  State save(String checkpoint) {
    server.checkpoint(checkpoint);
    server.resetTo(checkpoint);
    schemaVersion = server.schemaVersion();
    Map<CqlSession, CqlIdentifier> keyspaces = applicationSessions.get().stream()
        .filter(other -> other.getKeyspace().isPresent())
        .collect(Collectors.toMap(other -> other, other -> other.getKeyspace().orElseThrow()));
    return new State(checkpoint, session.save(), keyspaces);
  }

  void restore(State state) {
    server.resetTo(state.checkpoint());
    session.reset(state.keyspace());
    state.applicationKeyspaces().forEach((other, keyspace) -> {
      if (!other.isClosed() && !keyspace.equals(other.getKeyspace().orElse(null))) {
        other.execute("USE " + keyspace.asCql(false));
      }
    });
    byte[] restored = server.schemaVersion();
    if (!Arrays.equals(restored, schemaVersion)) {
      schemaVersion = restored;
      session.opened().ifPresent(Database::followSchema);
      applicationSessions.get().forEach(Database::followSchema);
    }
  }

  /** The driver's events may come after the next test has begun, and it keeps prepared statements even if their table goes. */
  private static void followSchema(CqlSession session) {
    if (session.isClosed()) {
      return;
    }
    DriverInternals.forgetPrepared(session);
    if (session.isSchemaMetadataEnabled()) {
      session.refreshSchema();
    }
  }

  void close() {
    session.close();
    server.close();
  }
}
