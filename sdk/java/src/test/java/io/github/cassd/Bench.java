package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** What sdk/java/bench runs. */
final class Bench {
  private static final int TESTS = Integer.getInteger("tests", 200);
  private static final int ROUNDS = Integer.getInteger("rounds", 5);
  private static final String FIRST_QUERY = "SELECT * FROM app.notes WHERE id = 1";

  private Bench() {}

  public static void main(String[] args) throws Exception {
    if (System.getProperty("first") != null) {
      FirstQuery.began = System.nanoTime();
      Runs.requirePasses(1, Runs.run(Map.of(), Class.forName(System.getProperty("first"))));
      return;
    }
    try (CassdServer server = CassdServer.start(new CassdOptions().init("classpath:schema"))) {
      List<Double> fromNothing = new ArrayList<>();
      List<Double> driverAlone = new ArrayList<>();
      for (int round = 0; round < ROUNDS; round++) {
        fromNothing.add(inNewJvm(FromNothing.class, server));
        driverAlone.add(inNewJvm(DriverAlone.class, server));
      }
      System.out.printf("first query in a new JVM: %.0f ms from nothing, %.0f ms with a running server, %.0f ms beyond the driver's own%n",
          median(fromNothing), median(driverAlone), median(fromNothing) - median(driverAlone));
    }
    System.out.printf("clean state: %.2f ms a test%n", cleanState());
    double cassd = seconds(OnCassd.class);
    System.out.printf("%d tests on cassd, with its start: %.2f s%n", TESTS, cassd);
    if (args.length > 0) {
      double cassandra = onCassandra(args);
      System.out.printf("%d tests on Cassandra, with TRUNCATE: %.2f s, or %.1f times as long%n", TESTS, cassandra, cassandra / cassd);
    }
  }

  private static double inNewJvm(Class<?> test, CassdServer server) throws Exception {
    Process jvm = new ProcessBuilder(Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "-cp", System.getProperty("java.class.path"), "-Dfirst=" + test.getName(), "-Dport=" + server.port(), Bench.class.getName())
        .redirectError(ProcessBuilder.Redirect.INHERIT).start();
    String milliseconds = jvm.inputReader().readLine();
    Assertions.assertEquals(0, jvm.waitFor());
    return Double.parseDouble(milliseconds);
  }

  private static double cleanState() {
    Cassd annotation = OnCassd.class.getAnnotation(Cassd.class);
    List<Double> times = new ArrayList<>();
    try (Pool pool = new Pool(); Lease ofClass = pool.lease(annotation)) {
      for (int n = 0; n < TESTS; n++) {
        Lease ofTest = Lease.within(ofClass.scope());
        smallTest(ofTest.session());
        long began = System.nanoTime();
        ofTest.close();
        times.add((System.nanoTime() - began) / 1e6);
      }
    }
    return median(times);
  }

  private static double onCassandra(String[] args) {
    int colon = args[0].lastIndexOf(':');
    CqlSessionBuilder builder = driver(args[0].substring(0, colon), Integer.parseInt(args[0].substring(colon + 1)));
    if (args.length == 3) {
      builder.withAuthCredentials(args[1], args[2]);
    }
    try (CqlSession session = builder.build()) {
      session.execute("CREATE KEYSPACE cassd_bench_java WITH replication = {'class': 'SimpleStrategy', 'replication_factor': 1}");
      try {
        session.execute("USE cassd_bench_java");
        session.execute("CREATE TABLE notes (id int PRIMARY KEY, body text)");
        OnCassandra.session = session;
        return seconds(OnCassandra.class);
      } finally {
        session.execute("DROP KEYSPACE cassd_bench_java");
      }
    }
  }

  private static CqlSessionBuilder driver(String host, int port) {
    DriverConfigLoader config = DriverConfigLoader.programmaticBuilder()
        .withString(DefaultDriverOption.LOAD_BALANCING_POLICY_CLASS, "DcInferringLoadBalancingPolicy")
        .withDuration(DefaultDriverOption.REQUEST_TIMEOUT, Duration.ofMinutes(1))
        .withDuration(DefaultDriverOption.METADATA_SCHEMA_WINDOW, Duration.ZERO)
        .withInt(DefaultDriverOption.NETTY_IO_SHUTDOWN_QUIET_PERIOD, 0)
        .withInt(DefaultDriverOption.NETTY_ADMIN_SHUTDOWN_QUIET_PERIOD, 0)
        .build();
    return CqlSession.builder().withConfigLoader(config).addContactPoint(new InetSocketAddress(host, port));
  }

  private static double seconds(Class<?> tests) {
    long began = System.nanoTime();
    Runs.requirePasses(TESTS, Runs.run(Map.of(), tests));
    return (System.nanoTime() - began) / 1e9;
  }

  private static double median(List<Double> values) {
    return values.stream().sorted().toList().get(values.size() / 2);
  }

  private static void smallTest(CqlSession session) {
    Assertions.assertNull(session.execute("SELECT * FROM notes WHERE id = 0").one());
    for (int id = 0; id < 10; id++) {
      session.execute("INSERT INTO notes (id, body) VALUES (?, 'note')", id);
    }
    Assertions.assertNotNull(session.execute("SELECT * FROM notes WHERE id = 0").one());
  }

  abstract static class FirstQuery {
    static long began;

    static void run(CqlSession session) {
      session.execute(FIRST_QUERY);
      System.out.println((System.nanoTime() - began) / 1e6);
    }
  }

  @Cassd(init = "classpath:schema")
  static class FromNothing {
    @Test
    void first(CqlSession session) {
      FirstQuery.run(session);
    }
  }

  static class DriverAlone {
    @Test
    void first() {
      try (CqlSession session = driver("127.0.0.1", Integer.getInteger("port")).build()) {
        FirstQuery.run(session);
      }
    }
  }

  abstract static class SmallTests {
    abstract CqlSession session();

    static IntStream numbers() {
      return IntStream.range(0, TESTS);
    }

    @ParameterizedTest
    @MethodSource("numbers")
    void small(int number) {
      smallTest(session());
    }
  }

  @Cassd(init = "classpath:schema", keyspace = "app")
  static class OnCassd extends SmallTests {
    CqlSession session;

    @Override
    CqlSession session() {
      return session;
    }
  }

  static class OnCassandra extends SmallTests {
    static CqlSession session;

    @Override
    CqlSession session() {
      return session;
    }

    @AfterEach
    void truncate() {
      session.execute("TRUNCATE notes");
    }
  }
}
