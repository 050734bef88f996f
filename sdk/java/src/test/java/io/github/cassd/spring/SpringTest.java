package io.github.cassd.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import io.github.cassd.Cassd;
import io.github.cassd.CassdServer;
import io.github.cassd.Runs;
import io.github.cassd.TokenMaps;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.RepeatedTest;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.boot.test.autoconfigure.data.cassandra.DataCassandraTest;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.context.annotation.Bean;
import org.springframework.data.annotation.Id;
import org.springframework.data.cassandra.core.CassandraTemplate;
import org.springframework.data.cassandra.core.mapping.Table;
import org.springframework.test.annotation.DirtiesContext;

class SpringTest {
  static final Set<Integer> PORTS = ConcurrentHashMap.newKeySet();

  @SpringBootApplication
  static class Application {}

  @Table
  record Book(@Id int id, String title) {}

  @Test
  void classesThatShareAContextKeepTheTablesThatItMade() {
    PORTS.clear();
    Runs.requirePasses(8, Runs.run(Runs.PARALLEL, Whole.class, AlsoWhole.class));
    assertThat(PORTS).hasSize(1);
  }

  @Test
  void aDirtiedContextGetsANewServer() {
    PORTS.clear();
    Runs.requirePasses(2, Runs.run(Map.of(), Slice.class));
    assertThat(PORTS).hasSize(2);
  }

  @Test
  void theApplicationIsNeverPointedElsewhere() {
    assertThat(Runs.run(Map.of(), Elsewhere.class).getFailures().get(0).getException()).hasStackTraceContaining("other than cassd's");
  }

  @Cassd
  @DataCassandraTest
  static class Elsewhere {
    @TestConfiguration
    static class OwnLoader {
      @Bean
      DriverConfigLoader loader(CassdServer server) {
        return DriverConfigLoader.programmaticBuilder()
            .withStringList(DefaultDriverOption.CONTACT_POINTS, List.of("localhost:" + server.port()))
            .build();
      }
    }

    @Test
    void neverRuns() {}
  }

  static void writeABook(CassandraTemplate template, CassdServer server, CqlSession injected) {
    PORTS.add(server.port());
    assertThat(server.datacenter()).isEqualTo("eu-west");
    assertThat(template.count(Book.class)).isZero();
    template.insert(new Book(1, "Emma"));
    assertThat(injected.execute("SELECT title FROM book").one().getString(0)).isEqualTo("Emma");
  }

  @SpringBootTest(properties = {"spring.cassandra.username=shop", "spring.cassandra.password=production"})
  @Cassd(auth = true)
  static class Whole {
    @Autowired CassandraTemplate template;
    @Autowired CqlSession own;

    @RepeatedTest(2)
    void leavesAUseBehind(CassdServer server, CqlSession injected) {
      writeABook(template, server, injected);
      assertThat(own.getContext().getConfig().getDefaultProfile().getDuration(DefaultDriverOption.METADATA_SCHEMA_WINDOW)).isZero();
      assertThat(TokenMaps.complaints(own)).isEmpty();
      own.execute("USE system");
    }

    @Nested
    class Inner {
      @RepeatedTest(2)
      void dropsTheTable(CassdServer server, CqlSession injected) {
        writeABook(template, server, injected);
        own.execute("DROP TABLE book");
      }
    }
  }

  static class AlsoWhole extends Whole {}

  @Cassd
  @DataCassandraTest
  @DirtiesContext(classMode = DirtiesContext.ClassMode.AFTER_EACH_TEST_METHOD)
  static class Slice {
    @Autowired CassandraTemplate template;
    CassdServer server;
    CqlSession injected;

    @RepeatedTest(2)
    void writes() {
      writeABook(template, server, injected);
    }
  }
}
