package io.github.cassd;

import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.Map;

/** An error or a delay for matching requests, to give to {@link CassdNode#inject}. Each method returns a changed copy. */
public final class Fault {
  /** The values for a row of system_cassd.faults, by column. */
  final Map<String, Object> columns;

  private Fault(Map<String, Object> columns) {
    this.columns = columns;
  }

  /** Describes a fault for the statements in whose text this Go regular expression is found. */
  public static Fault matching(String pattern) {
    return new Fault(Map.of("pattern", pattern));
  }

  /** Names the error that the client gets, such as {@code write_timeout}. */
  public Fault error(String name) {
    return with("error", name);
  }

  /** Holds each request for this long. */
  public Fault delay(Duration length) {
    return with("delay", length.toNanos() + "ns");
  }

  /** Ends the fault after this many requests. */
  public Fault times(int count) {
    return with("times", count);
  }

  /** Says whether the statement takes effect before the delay and the error. */
  public Fault applied(boolean applied) {
    return with("applied", applied);
  }

  /** Sets how many replicas the error says have answered. */
  public Fault received(int replicas) {
    return with("received", replicas);
  }

  /** Sets how many replicas the error says were needed. */
  public Fault required(int replicas) {
    return with("required", replicas);
  }

  /** Sets how many replicas an Unavailable error says are alive. */
  public Fault alive(int replicas) {
    return with("alive", replicas);
  }

  /** Sets whether a read's error says that the replica asked for data has answered. */
  public Fault dataPresent(boolean present) {
    return with("data_present", present);
  }

  private Fault with(String column, Object value) {
    Map<String, Object> changed = new LinkedHashMap<>(columns);
    changed.put(column, value);
    return new Fault(changed);
  }
}
