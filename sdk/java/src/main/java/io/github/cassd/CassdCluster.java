package io.github.cassd;

import java.util.List;

/** A ring in memory whose nodes, numbered from 0, can be stopped and cut off. It has no checkpoints, and its clock is real. */
public final class CassdCluster implements AutoCloseable {
  private static final int DEFAULT_NODES = 3;

  final ServerProcess process;
  private final List<CassdNode> nodes;

  private CassdCluster(ServerProcess process, boolean auth) {
    this.process = process;
    nodes = process.ready().getConfigList("nodes").stream().map(node -> new CassdNode(process, node, auth)).toList();
  }

  /** Starts a cluster by hand, by default of three nodes. The caller closes it. */
  public static CassdCluster start(CassdOptions options) {
    if (!options.config.isEmpty()) {
      throw new CassdException("A cluster reads no cassandra.yaml, so it cannot take the option config.");
    }
    return new CassdCluster(ServerProcess.start(shape(options), options), options.auth);
  }

  /** A datacenter that the user has not named is left to the command. */
  private static List<String> shape(CassdOptions options) {
    if (!options.datacenters.isEmpty()) {
      if (options.nodes != 0 || !options.datacenter.isEmpty()) {
        throw new CassdException("The option datacenters cannot be given with nodes or datacenter.");
      }
      return List.of("cluster", "--dcs", String.join(",", options.datacenters));
    }
    String count = Integer.toString(options.nodes == 0 ? DEFAULT_NODES : options.nodes);
    return options.datacenter.isEmpty()
        ? List.of("cluster", "--nodes", count)
        : List.of("cluster", "--dcs", options.datacenter + "=" + count);
  }

  /** Returns the nodes, through the datacenters in order. */
  public List<CassdNode> nodes() {
    return nodes;
  }

  /** Shuts nodes down. Like the other changes, this returns when every running node has seen it. */
  public void stop(int... numbers) {
    process.order("stop" + names(numbers));
    for (int number : numbers) {
      nodes.get(number).disconnect();
    }
  }

  /** Starts nodes again, with their data and their addresses. */
  public void restart(int... numbers) {
    process.order("start" + names(numbers));
  }

  /** Cuts nodes off from the others. Drivers can still reach every node. */
  public void partition(int... numbers) {
    process.order("partition" + names(numbers));
  }

  /** Ends every such cut. */
  public void heal() {
    process.order("heal");
  }

  /** Returns the end of the cluster's log. */
  public String log() {
    return process.log();
  }

  /** Stops the cluster, whose data is then gone. */
  @Override
  public void close() {
    nodes.forEach(CassdNode::disconnect);
    process.close();
  }

  /** The command counts its nodes from 1. */
  private String names(int... numbers) {
    StringBuilder names = new StringBuilder();
    for (int number : numbers) {
      if (number < 0 || number >= nodes.size()) {
        throw new CassdException("There is no node " + number + ": the nodes are 0 to " + (nodes.size() - 1) + ".");
      }
      names.append(' ').append(number + 1);
    }
    return names.toString();
  }
}
