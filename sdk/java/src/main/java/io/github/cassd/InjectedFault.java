package io.github.cassd;

import io.github.cassd.ControlConnection.Row;

/** A fault that has been put in force. It ends with its test, if it is not removed sooner. */
public final class InjectedFault {
  private final CassdNode node;
  private final String name;
  private long lastHits;

  InjectedFault(CassdNode node, String name) {
    this.node = node;
    this.name = name;
  }

  /** Returns the number of requests to which the fault has applied. */
  public synchronized long hits() {
    for (Row row : node.execute("SELECT hits FROM system_cassd.faults WHERE name = ?", name)) {
      lastHits = row.count(0);
    }
    return lastHits;
  }

  /** Ends the fault, and lets the requests that it is delaying go on. Its hits can still be read. */
  public synchronized void remove() {
    hits();
    node.execute("DELETE FROM system_cassd.faults WHERE name = ?", name);
  }
}
