package io.github.cassd;

import static org.assertj.core.api.Assertions.assertThat;

import com.datastax.oss.driver.api.core.ConsistencyLevel;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.cql.PreparedStatement;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.RepetitionInfo;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

class IsolationTest {
  static final String FULL_SCAN = "SELECT count(*) FROM app.notes";
  static final Set<Integer> PORTS = ConcurrentHashMap.newKeySet();

  @Test
  void classesShareOneServerAndSeeNothingOfEachOther() {
    PORTS.clear();
    Runs.requirePasses(15, Runs.run(Map.of(), Seeded.class, AlsoSeeded.class, Untidy.class));
    assertThat(PORTS).hasSize(1);
  }

  @Test
  void parallelTestsSeeNothingOfEachOther() {
    Runs.requirePasses(15, Runs.run(Runs.PARALLEL, Seeded.class, AlsoSeeded.class, Untidy.class));
  }

  @Test
  void eachTestHasAWholeCluster() {
    Runs.requirePasses(2, Runs.run(Map.of(), Ring.class));
  }

  @Test
  void aStatementIsPreparedForItsOwnTestsTable() {
    Runs.requirePasses(2, Runs.run(Map.of(), SameTableName.class));
  }

  @Cassd(init = "classpath:schema")
  static class SameTableName {
    /** The driver's cache keeps a statement for as long as anything else does. */
    static final List<Object> KEPT = new ArrayList<>();

    @RepeatedTest(2)
    void makesItsOwn(CqlSession session, RepetitionInfo repetition) {
      boolean first = repetition.getCurrentRepetition() == 1;
      session.execute("CREATE TABLE app.own (k " + (first ? "int" : "text") + " PRIMARY KEY)");
      var prepared = session.prepareAsync("INSERT INTO app.own (k) VALUES (?)").toCompletableFuture();
      KEPT.add(prepared);
      session.execute(prepared.join().bind(first ? (Object) 1 : "one"));
    }
  }

  static List<Integer> ids(CqlSession session) {
    return session.execute("SELECT id FROM app.notes").map(row -> row.getInt(0)).all();
  }

  @Cassd(init = "classpath:schema")
  @TestInstance(TestInstance.Lifecycle.PER_CLASS)
  static class Seeded {
    CqlSession session;
    PreparedStatement insert;

    @BeforeAll
    void seed(CassdServer server) {
      PORTS.add(server.port());
      insert = session.prepare("INSERT INTO app.notes (id) VALUES (?)");
      session.execute(insert.bind(1));
    }

    @RepeatedTest(3)
    void seesItsSeed(CassdServer server) {
      assertThat(ids(session)).containsExactly(1);
      session.execute(insert.bind(2));
      server.reset();
      assertThat(ids(session)).containsExactly(1);
      session.execute(insert.bind(2));
    }

    @Nested
    @TestInstance(TestInstance.Lifecycle.PER_CLASS)
    class Inner {
      @BeforeAll
      void seedMore(CqlSession given) {
        given.execute("USE app");
        given.execute("INSERT INTO notes (id) VALUES (3)");
      }

      @RepeatedTest(3)
      void seesBothSeeds() {
        assertThat(ids(session)).containsExactlyInAnyOrder(1, 3);
        session.execute("TRUNCATE notes");
        session.execute("USE system");
      }
    }
  }

  static class AlsoSeeded extends Seeded {}

  @Cassd(init = "classpath:schema")
  static class Untidy {
    static CassdServer server;
    final CqlSession session;

    Untidy(CqlSession session) {
      this.session = session;
    }

    @RepeatedTest(3)
    void leavesEverythingBehind(RepetitionInfo repetition) {
      PORTS.add(server.port());
      assertThat(server.findings()).isEmpty();
      assertThat(session.getKeyspace()).isEmpty();
      assertThat(session.getMetadata().getKeyspace("app").orElseThrow().getTable("notes")).isPresent();
      assertThat(session.execute(FULL_SCAN).one().getLong(0)).isZero();
      assertThat(server.findings()).isNotEmpty();
      var now = session.execute("SELECT currentTimestamp() FROM system.local").one().getInstant(0);
      assertThat(now).isBefore(Instant.now().plus(Duration.ofDays(1)));

      server.advanceClock(Duration.ofDays(9));
      session.execute("DROP TABLE app.notes");
      server.inject(Fault.matching("notes").error("overloaded"));
      switch (repetition.getCurrentRepetition()) {
        case 2 -> session.execute("USE app");
        case 3 -> session.close();
        default -> { }
      }
    }
  }

  @Cassd(init = "classpath:schema", nodes = 3)
  static class Ring {
    @RepeatedTest(2)
    void leavesANodeStopped(CassdCluster cluster, CqlSession session) {
      var read = SimpleStatement.newInstance(FULL_SCAN).setConsistencyLevel(ConsistencyLevel.ALL);
      assertThat(session.execute(read).one().getLong(0)).isZero();
      assertThat(cluster.nodes().stream().filter(node -> !node.findings().isEmpty())).hasSize(1);
      session.execute("INSERT INTO app.notes (id) VALUES (1)");
      cluster.partition(0);
      cluster.heal();
      cluster.stop(1);
      cluster.restart(1);
      cluster.nodes().get(1).requireNoFindings("full-scan");
      cluster.stop(0);
    }
  }
}
