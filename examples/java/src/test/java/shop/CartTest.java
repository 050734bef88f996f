package shop;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.DriverException;
import io.github.cassd.Cassd;
import io.github.cassd.CassdCluster;
import io.github.cassd.CassdServer;
import io.github.cassd.Fault;
import io.github.cassd.InjectedFault;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;

@Cassd(init = "classpath:migrations", datacenter = "eu-west")
class CartTest {
  CqlSession session;

  @Test
  void productionsKeyspaceWorksAtLocalQuorum(CassdServer cassd) {
    add("tea");
    assertEquals(List.of("tea"), items());
    cassd.requireNoFindings();
  }

  @Test
  void cartsExpireAfterADay(CassdServer cassd) {
    add("milk");
    cassd.advanceClock(Duration.ofHours(23));
    assertEquals(List.of("milk"), items());
    cassd.advanceClock(Duration.ofHours(2));
    assertEquals(List.of(), items());
  }

  @Test
  void theDriverRetriesAReadThatTimedOut(CassdServer cassd) {
    add("jam");
    // The default policy retries once if enough replicas answered, but not the one that had the data.
    InjectedFault timeout =
        cassd.inject(Fault.matching("FROM carts").error("read_timeout").times(1).received(2).required(2).dataPresent(false));
    assertEquals(List.of("jam"), items());
    assertEquals(1, timeout.hits());
  }

  @Test
  @Cassd(init = "classpath:migrations", datacenter = "eu-west", nodes = 3)
  void aQuorumSurvivesOneStoppedNodeButNotTwo(CassdCluster cluster) {
    cluster.stop(2);
    add("bread");
    assertEquals(List.of("bread"), items());
    cluster.stop(1);
    assertThrows(DriverException.class, this::items);
  }

  private void add(String item) {
    session.execute("INSERT INTO carts (customer, item) VALUES ('ada', ?) USING TTL 86400", item);
  }

  private List<String> items() {
    return session.execute("SELECT item FROM carts WHERE customer = 'ada'").map(row -> row.getString("item")).all();
  }
}
