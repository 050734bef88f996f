package io.github.cassd;

import com.typesafe.config.Config;
import io.github.cassd.ControlConnection.Row;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.SocketException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Predicate;

/** A server, or one node of a cluster: its address, and the faults and findings of the requests that it coordinates. */
public sealed class CassdNode permits CassdServer {
  final ServerProcess process;
  final boolean auth;
  private final Config ready;
  private final AtomicLong faults = new AtomicLong();
  /** The controls have a connection of their own, which no setting or statement of a test can disturb. */
  private ControlConnection controls;

  CassdNode(ServerProcess process, Config ready, boolean auth) {
    this.process = process;
    this.ready = ready;
    this.auth = auth;
  }

  /** Returns the IP address on which the node serves CQL. */
  public String host() {
    return ready.getString("host");
  }

  /** Returns the port on which the node serves CQL. */
  public int port() {
    return ready.getInt("port");
  }

  /** Returns the host and the port, as a driver takes them. */
  public InetSocketAddress contactPoint() {
    return new InetSocketAddress(host(), port());
  }

  /** Returns the name of the node's datacenter. */
  public String datacenter() {
    return ready.getString("datacenter");
  }

  /** Returns the end of the process's log. */
  public String log() {
    return process.log();
  }

  /** Puts a fault in force. If several match a request, the one that was injected first applies. */
  public InjectedFault inject(Fault fault) {
    String name = String.format(Locale.ROOT, "fault-%012d", faults.incrementAndGet());
    Map<String, Object> row = new LinkedHashMap<>(fault.columns);
    row.put("name", name);
    String columns = String.join(", ", row.keySet());
    String markers = String.join(", ", Collections.nCopies(row.size(), "?"));
    execute("INSERT INTO system_cassd.faults (" + columns + ") VALUES (" + markers + ")", row.values().toArray());
    return new InjectedFault(this, name);
  }

  /** Returns the modelling mistakes that the advisor has seen. */
  public List<Finding> findings() {
    List<Finding> found = new ArrayList<>();
    for (Row row : execute("SELECT rule, keyspace_name, table_name, statement, advice, hits FROM system_cassd.findings")) {
      found.add(new Finding(row.text(0), row.text(1), row.text(2), row.text(3), row.text(4), row.count(5)));
    }
    return found;
  }

  /** Forgets the findings. */
  public void clearFindings() {
    execute("TRUNCATE system_cassd.findings");
  }

  /** Fails the test if there is a finding of any rule but these. */
  public void requireNoFindings(String... knownRules) {
    requireNoFindings(finding -> List.of(knownRules).contains(finding.rule()));
  }

  /** Fails the test if there is a finding that is not known. */
  public void requireNoFindings(Predicate<Finding> known) {
    StringBuilder report = new StringBuilder();
    for (Finding finding : findings()) {
      if (!known.test(finding)) {
        report.append("\n\n").append(finding.rule()).append(": ").append(finding.statement()).append('\n').append(finding.advice());
      }
    }
    if (!report.isEmpty()) {
      throw new AssertionError("cassd has seen modelling mistakes:" + report);
    }
  }

  synchronized List<Row> execute(String statement, Object... values) {
    if (!process.isAlive()) {
      throw process.failure("cassd is no longer running", null);
    }
    try {
      if (controls != null) {
        try {
          return controls.execute(statement, values);
        } catch (EOFException | SocketException closedWhileIdle) {
          disconnect();
        }
      }
      controls = new ControlConnection(contactPoint());
      return controls.execute(statement, values);
    } catch (IOException e) {
      disconnect();
      throw process.failure("cassd did not answer", e);
    }
  }

  synchronized void disconnect() {
    if (controls != null) {
      controls.close();
      controls = null;
    }
  }
}
