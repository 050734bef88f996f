package io.github.cassd;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/** One server in memory, with its checkpoints and its clock. */
public final class CassdServer extends CassdNode implements AutoCloseable {
  final boolean anyReplication;
  private volatile String cleanCheckpoint;
  private volatile boolean closed;

  private CassdServer(ServerProcess process, CassdOptions options) {
    super(process, process.ready(), options.auth);
    anyReplication = options.anyReplication;
  }

  /** Starts a server by hand, for use without {@link Cassd}. The caller closes it. */
  public static CassdServer start(CassdOptions options) {
    CassdServer server = launch(options);
    try {
      server.checkpoint("cassd-clean");
      server.resetTo("cassd-clean");
    } catch (RuntimeException e) {
      server.close();
      throw e;
    }
    return server;
  }

  /** Starts a server that has no clean state yet. */
  static CassdServer launch(CassdOptions options) {
    if (options.isCluster()) {
      throw new CassdException("The options nodes and datacenters are for a CassdCluster.");
    }
    List<String> flags = new ArrayList<>(List.of("--memory"));
    if (options.anyReplication) {
      flags.add("--any-replication");
    }
    if (!options.datacenter.isEmpty()) {
      flags.addAll(List.of("--dc", options.datacenter));
    }
    return new CassdServer(ServerProcess.start(flags, options), options);
  }

  /** Saves the schema, the rows, the roles and the clock under a name. */
  public void checkpoint(String name) {
    execute("INSERT INTO system_cassd.checkpoints (name) VALUES (?)", name);
  }

  /** Goes back to a checkpoint. */
  public void restore(String name) {
    execute("UPDATE system_cassd.control SET value = ? WHERE name = 'restore'", name);
  }

  /** Forgets a checkpoint. */
  public void dropCheckpoint(String name) {
    execute("DELETE FROM system_cassd.checkpoints WHERE name = ?", name);
  }

  /** Moves the clock forward, so that values expire. */
  public void advanceClock(Duration step) {
    execute("UPDATE system_cassd.control SET value = ? WHERE name = 'advance_clock'", step.toNanos() + "ns");
  }

  /** Goes back to the data and the clock with which each test begins, and removes the faults and the findings. */
  public void reset() {
    if (cleanCheckpoint == null) {
      throw new CassdException("There is no clean state until the first test begins.");
    }
    // The faults go first, so that the restore undoes or ends every request that they were delaying.
    execute("TRUNCATE system_cassd.faults");
    restore(cleanCheckpoint);
    clearFindings();
  }

  void resetTo(String checkpoint) {
    cleanCheckpoint = checkpoint;
    reset();
  }

  /** Returns a value that changes with the schema, even when a restore takes the schema back. */
  byte[] schemaVersion() {
    return execute("SELECT schema_version FROM system.local").get(0).cells().get(0);
  }

  boolean isClosed() {
    return closed;
  }

  /** Stops the server, whose data is then gone. */
  @Override
  public void close() {
    closed = true;
    disconnect();
    process.close();
  }
}
