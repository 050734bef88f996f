package io.github.cassd;

import java.util.List;

/** The options of a server or a cluster that is started by hand. Each means the same as in {@link Cassd}. */
public final class CassdOptions {
  String init = "";
  String datacenter = "";
  boolean anyReplication = true;
  boolean auth;
  String config = "";
  List<String> args = List.of();
  int nodes;
  List<String> datacenters = List.of();

  static CassdOptions of(Cassd annotation) {
    return new CassdOptions()
        .init(annotation.init())
        .datacenter(annotation.datacenter())
        .anyReplication(annotation.anyReplication())
        .auth(annotation.auth())
        .config(annotation.config())
        .args(annotation.args())
        .nodes(annotation.nodes())
        .datacenters(annotation.datacenters());
  }

  /** See {@link Cassd#init}. */
  public CassdOptions init(String location) {
    init = location;
    return this;
  }

  /** See {@link Cassd#datacenter}. */
  public CassdOptions datacenter(String name) {
    datacenter = name;
    return this;
  }

  /** See {@link Cassd#anyReplication}. */
  public CassdOptions anyReplication(boolean on) {
    anyReplication = on;
    return this;
  }

  /** See {@link Cassd#auth}. */
  public CassdOptions auth(boolean on) {
    auth = on;
    return this;
  }

  /** See {@link Cassd#config}. */
  public CassdOptions config(String location) {
    config = location;
    return this;
  }

  /** See {@link Cassd#args}. */
  public CassdOptions args(String... flags) {
    args = List.of(flags);
    return this;
  }

  /** See {@link Cassd#nodes}. */
  public CassdOptions nodes(int count) {
    nodes = count;
    return this;
  }

  /** See {@link Cassd#datacenters}. */
  public CassdOptions datacenters(String... namesAndCounts) {
    datacenters = List.of(namesAndCounts);
    return this;
  }

  boolean isCluster() {
    return nodes != 0 || !datacenters.isEmpty();
  }
}
