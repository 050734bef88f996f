package io.github.cassd;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DriverTimeoutException;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.ProgrammaticDriverConfigLoaderBuilder;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.servererrors.WriteTimeoutException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

@Cassd(init = "classpath:schema", keyspace = "app")
class ControlsTest {
  CqlSession session;
  CassdServer server;

  @Test
  void checkpointsTakeAnyName() {
    String name = "it's; \"odd\"";
    session.execute("INSERT INTO notes (id) VALUES (1)");
    server.checkpoint(name);
    session.execute("TRUNCATE notes");
    server.restore(name);
    assertThat(IsolationTest.ids(session)).containsExactly(1);
    server.dropCheckpoint(name);
    assertThatThrownBy(() -> server.restore(name)).isInstanceOf(CassdException.class).hasMessageContaining("odd");
  }

  @Test
  void aFaultCanBeAppliedAndRemoved() {
    InjectedFault fault = server.inject(Fault.matching("'x'").error("write_timeout").applied(true));
    assertThatThrownBy(() -> session.execute("INSERT INTO notes (id, body) VALUES (1, 'x')")).isInstanceOf(WriteTimeoutException.class);
    fault.remove();
    session.execute("INSERT INTO notes (id, body) VALUES (2, 'x')");
    assertThat(fault.hits()).isEqualTo(1);
    assertThat(IsolationTest.ids(session)).containsExactlyInAnyOrder(1, 2);
  }

  @Test
  void aDelayedWriteDoesNotSurviveAReset() {
    server.inject(Fault.matching("INSERT").delay(Duration.ofMinutes(1)));
    var write = SimpleStatement.newInstance("INSERT INTO notes (id) VALUES (1)").setTimeout(Duration.ofMillis(100));
    assertThatThrownBy(() -> session.execute(write)).isInstanceOf(DriverTimeoutException.class);
    server.reset();
    assertThat(IsolationTest.ids(session)).isEmpty();
  }

  @Test
  void findingsFailATestUnlessTheyAreKnown() {
    session.execute(IsolationTest.FULL_SCAN);
    assertThatThrownBy(server::requireNoFindings).isInstanceOf(AssertionError.class).hasMessageContaining("full-scan");
    server.requireNoFindings("full-scan");
    server.clearFindings();
    server.requireNoFindings();
  }

  @Test
  @Cassd(auth = true, keyspace = "fresh", session = Production.class, args = {"--cluster-name", "two words"})
  void optionsReachTheServerAndTheSession() {
    assertThat(session.execute("LIST ROLES").one().getString("role")).isEqualTo("cassandra");
    assertThat(session.getMetadata().getClusterName()).contains("two words");
    assertThat(session.getKeyspace().orElseThrow().asInternal()).isEqualTo("fresh");
    assertThat(session.getName()).isEqualTo("production");
  }

  @Test
  void aSessionIsNeverPointedElsewhere() {
    SessionCustomizer elsewhere = new SessionCustomizer() {
      @Override
      public void configure(ProgrammaticDriverConfigLoaderBuilder config) {
        config.withStringList(DefaultDriverOption.CONTACT_POINTS, List.of("localhost:" + server.port()));
      }
    };
    assertThatThrownBy(() -> DriverSettings.open(List.of(server), null, elsewhere)).hasMessageContaining("other than cassd's");
  }

  @Test
  void aProfileForAnotherDatacenterReachesTheServer() {
    SessionCustomizer remote = new SessionCustomizer() {
      @Override
      public void configure(ProgrammaticDriverConfigLoaderBuilder config) {
        config.startProfile("remote").withString(DefaultDriverOption.LOAD_BALANCING_LOCAL_DATACENTER, "us-east").endProfile();
      }
    };
    try (CqlSession other = DriverSettings.open(List.of(server), null, remote)) {
      assertThat(other.execute(SimpleStatement.newInstance(IsolationTest.FULL_SCAN).setExecutionProfileName("remote"))).hasSize(1);
    }
  }

  @Test
  void theTokenMapIsComputedWithoutComplaint() {
    assertThat(TokenMaps.complaints(session)).isEmpty();
  }

  @Test
  @Cassd(anyReplication = false)
  void missingReplicasAreStillReported() {
    assertThat(TokenMaps.complaints(session)).anyMatch(line -> line.contains("could not achieve replication factor"));
  }

  static class Production implements SessionCustomizer {
    @Override
    public void configure(ProgrammaticDriverConfigLoaderBuilder config) {
      config.withString(DefaultDriverOption.SESSION_NAME, "production");
    }
  }
}
