// The package's public face. The modules beside this file are checked against it.
import type { Client, ClientOptions } from "cassandra-driver";

/** Gives the tests of this file, or of this `describe`, one server. Each test finds it in the clean state. */
export function useCassd(runner: Runner, options?: ServerOptions & FixtureOptions): ServerFixture;

/** Gives each test of this file, or of this `describe`, a new cluster. */
export function useCluster(runner: Runner, options?: ClusterOptions & FixtureOptions): ClusterFixture;

/** Starts a server, and resolves when it answers queries. It ends with this process, and does not keep it alive. */
export function start(options?: ServerOptions): Promise<Server>;

/** Starts a cluster, and resolves when it answers queries. It ends with this process, and does not keep it alive. */
export function startCluster(options?: ClusterOptions): Promise<Cluster>;

export type Hook = (action: () => Promise<void>) => unknown;
export type TimedHook = (action: () => Promise<void>, timeout?: number) => unknown;

/** A test runner's hooks: the module `vitest`, `@jest/globals` or `node:test`, or `globalThis` if they are globals. */
export type Runner =
  | { beforeAll: TimedHook; afterAll: TimedHook; beforeEach: TimedHook; afterEach: TimedHook }
  | { before: Hook; after: Hook; beforeEach: Hook; afterEach: Hook };

export interface FixtureOptions {
  /** The driver's options for the fixture's client, such as `keyspace` or `policies.retry`. */
  client?: ClientOptions;
}

/** Read its properties inside a test or a hook: either may be replaced between tests, if a test has spoilt it. */
export interface ServerFixture {
  readonly client: Client;
  readonly server: Server;
}

/** Read its properties inside a test or a `beforeEach`: each test has its own. */
export interface ClusterFixture {
  readonly client: Client;
  readonly cluster: Cluster;
}

export interface CommonOptions {
  /** The migrations: a CQL script, or a folder of them. */
  init?: string | URL;
  /** Requires logins and checks permissions. */
  auth?: boolean;
  /** The superuser's login, if the migrations change it from cassandra/cassandra. */
  credentials?: { username: string; password: string };
  /** Further flags for the command. */
  args?: string[];
  /** How many milliseconds the start may take, with its migrations. The default is 60,000. */
  startTimeout?: number;
}

export interface ServerOptions extends CommonOptions {
  /** The server's datacenter. Without it, or a fixture's `client.localDataCenter`, the local levels count a keyspace's own. */
  datacenter?: string;
  /** Lets the one node stand for every replica of any keyspace. The default is true. */
  anyReplication?: boolean;
  /** A `cassandra.yaml`. */
  config?: string | URL;
}

export interface ClusterOptions extends CommonOptions {
  /** The number of nodes, all in `datacenter1`. The default is 3. */
  nodes?: number;
  /** The number of nodes in each datacenter, in place of `nodes`. */
  datacenters?: Record<string, number>;
}

/** Milliseconds, or a text such as `"1.5s"`, `"36h"` or `"10d"`. */
export type Duration = number | string;

export type FaultError =
  | "read_timeout" | "write_timeout" | "unavailable" | "read_failure" | "write_failure" | "cas_write_unknown"
  | "overloaded" | "is_bootstrapping" | "server_error" | "truncate_error" | "function_failure" | "cdc_write_failure"
  | "protocol_error" | "bad_credentials" | "unauthorized" | "invalid" | "syntax_error" | "config_error" | "already_exists"
  | "unprepared" | "disconnect";

/** Which requests go wrong, and how. It needs an `error`, a `delay` or both. */
export interface FaultOptions {
  /** A regular expression in Go's syntax, which is sought in the statement's text. */
  pattern: string;
  error?: FaultError;
  delay?: Duration;
  /** How many requests the fault applies to. The default is all of them. */
  times?: number;
  /** Lets the statement take effect before the delay and the error. */
  applied?: boolean;
  /** How many replicas answered, as a timeout or a failure reports it. */
  received?: number;
  /** How many replicas were needed. */
  required?: number;
  /** How many replicas were up, as `unavailable` reports it. */
  alive?: number;
  /** Whether the replica that was asked for the rows answered, as a read's error reports it. */
  dataPresent?: boolean;
}

export interface Fault {
  /** Counts the requests to which the fault has applied. */
  hits(): Promise<number>;
  /** Ends the fault, and lets the requests that it is delaying go on. */
  remove(): Promise<void>;
}

/** A modelling mistake that the server has seen. */
export interface Finding {
  rule: string;
  keyspace: string;
  table: string;
  statement: string;
  advice: string;
  hits: number;
}

/** A rule whose findings are accepted: everywhere, or in one keyspace or table. */
export type Known = string | { rule: string; keyspace?: string; table?: string };

/** A server, or one node of a cluster. Faults and findings concern the requests that it coordinates. */
export interface Node {
  readonly host: string;
  readonly port: number;
  readonly datacenter: string;
  /** Puts a fault in force. If several match a request, the oldest that is not spent applies. */
  inject(fault: FaultOptions): Promise<Fault>;
  findings(): Promise<Finding[]>;
  clearFindings(): Promise<void>;
  /** Rejects, with the advice, if there is any finding but the known ones. */
  requireNoFindings(...known: Known[]): Promise<void>;
}

/** What a server and a cluster have in common. */
export interface Database {
  /** The end of the process's log. */
  readonly log: string;
  /** Completes the options for a client of your own. Whatever says where to connect is replaced, and the rest is kept. */
  clientOptions(options?: ClientOptions): ClientOptions;
  /** Resolves when the process has ended. */
  close(): Promise<void>;
}

export interface Server extends Node, Database {
  checkpoint(name: string): Promise<void>;
  restore(name: string): Promise<void>;
  dropCheckpoint(name: string): Promise<void>;
  advanceClock(duration: Duration): Promise<void>;
  /** Returns to the data, schema and clock as the migrations left them, with no faults and no findings. */
  reset(): Promise<void>;
}

/** Nodes are numbered from 0. A change resolves when every running node has seen it. There are no checkpoints and no clock. */
export interface Cluster extends Database {
  readonly nodes: readonly Node[];
  stop(...nodes: number[]): Promise<void>;
  restart(...nodes: number[]): Promise<void>;
  /** Cuts the nodes off from the others. Clients can still reach every node. */
  partition(...nodes: number[]): Promise<void>;
  heal(): Promise<void>;
}
