import com.datastax.oss.driver.api.core.AllNodesFailedException;
import com.datastax.oss.driver.api.core.ConsistencyLevel;
import com.datastax.oss.driver.api.core.CqlIdentifier;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.ProtocolVersion;
import com.datastax.oss.driver.api.core.auth.AuthenticationException;
import com.datastax.oss.driver.api.core.cql.BatchStatement;
import com.datastax.oss.driver.api.core.cql.BatchType;
import com.datastax.oss.driver.api.core.cql.SimpleStatement;
import com.datastax.oss.driver.api.core.data.CqlVector;
import com.datastax.oss.driver.api.core.metadata.schema.ClusteringOrder;
import com.datastax.oss.driver.api.core.servererrors.InvalidQueryException;
import com.datastax.oss.driver.api.core.type.UserDefinedType;
import java.net.InetSocketAddress;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;

/** The Java driver against one server. Arguments: HOST PORT PASSWORD CERTIFICATE. */
public final class Check {
  private static final int ROWS = 25;

  private Check() {}

  public static void main(String[] args) throws Exception {
    // The driver only logs what it cannot make of a system table.
    var complaints = new CopyOnWriteArrayList<String>();
    Logger.getLogger("").getHandlers()[0].setFilter(entry -> {
      if (entry.getLevel().intValue() >= Level.WARNING.intValue() && entry.getLoggerName().contains(".metadata.")) {
        complaints.add(entry.getMessage());
      }
      return true;
    });
    var server = new InetSocketAddress(args[0], Integer.parseInt(args[1]));
    String password = args[2];
    String certificate = args[3];
    try (var session = connect(server, password, certificate)) {
      Files.readAllLines(Path.of("schema.cql")).forEach(session::execute);
      checkData(session);
      checkMetadata(session);
      if ("replicated".equals(System.getenv("CHECK_MODE"))) {
        checkReplication(session);
        // The driver warns of every factor above the number of nodes that it sees, as the manual says.
        same(complaints.removeIf(text -> text.contains("could not achieve replication factor")), true);
      }
    }
    same(complaints, List.of());
    if (!password.isEmpty()) {
      var refusal = refusal(AllNodesFailedException.class, () -> connect(server, "wrong", certificate));
      same(refusal.getAllErrors().values().iterator().next().get(0).getClass(), AuthenticationException.class);
    }
  }

  private static CqlSession connect(InetSocketAddress server, String password, String certificate) throws Exception {
    var builder = CqlSession.builder().addContactPoint(server).withLocalDatacenter("datacenter1");
    if (!password.isEmpty()) {
      builder.withAuthCredentials("cassandra", password);
    }
    if (!certificate.isEmpty()) {
      builder.withSslContext(trusting(Path.of(certificate)));
    }
    return builder.build();
  }

  private static SSLContext trusting(Path certificate) throws Exception {
    var store = KeyStore.getInstance(KeyStore.getDefaultType());
    store.load(null, null);
    try (var pem = Files.newInputStream(certificate)) {
      store.setCertificateEntry("cassd", CertificateFactory.getInstance("X.509").generateCertificate(pem));
    }
    var trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(store);
    var context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  private static void checkData(CqlSession session) throws Exception {
    var insert = session.prepare("INSERT INTO shop.orders (customer, id, note, place, taste) VALUES (?, ?, ?, ?, ?)");
    same(insert.getPartitionKeyIndices(), List.of(0));
    var place = (UserDefinedType) insert.getVariableDefinitions().get("place").getType();
    var batch = BatchStatement.builder(BatchType.LOGGED);
    for (int n = 0; n < ROWS; n++) {
      batch.addStatement(insert.bind("é", n, "note " + n, place.newValue("Oslo", n), CqlVector.newInstance((float) n, 0.5f)));
    }
    session.execute(batch.build());

    var select = session.prepare("SELECT * FROM shop.orders WHERE customer = ?");
    var result = session.execute(select.bind("é").setPageSize(10));
    same(result.getAvailableWithoutFetching(), 10);
    int n = ROWS;
    for (var row : result) {
      n--;
      same(
          List.of(row.getInt("id"), row.getUdtValue("place").getInt("zip"), row.getVector("taste", Float.class)),
          List.of(n, n, CqlVector.newInstance((float) n, 0.5f)));
    }
    same(n, 0);

    session.execute("ALTER TABLE shop.orders ADD added int");
    same(session.execute(select.bind("é")).one().isNull("added"), true);
    same(session.execute("INSERT INTO shop.orders (customer, id) VALUES (?, 1) IF NOT EXISTS", "é").wasApplied(), false);
    var traced = session.execute(SimpleStatement.newInstance("SELECT id FROM orders WHERE note = 'note 7'").setKeyspace("shop").setTracing(true));
    same(traced.one().getInt("id"), 7);
    same(traced.getExecutionInfo().getQueryTrace().getEvents().isEmpty(), false);
    refusal(InvalidQueryException.class, () -> session.execute("SELECT * FROM shop.missing"));
  }

  private static void checkMetadata(CqlSession session) {
    same(session.getContext().getProtocolVersion(), ProtocolVersion.V5);
    var metadata = session.getMetadata();
    var shop = metadata.getKeyspace("shop").orElseThrow();
    var table = shop.getTable("orders").orElseThrow();
    same(table.getPrimaryKey().stream().map(column -> column.getName().toString()).toList(), List.of("customer", "id"));
    same(List.copyOf(table.getClusteringColumns().values()), List.of(ClusteringOrder.DESC));
    same(table.getIndexes().keySet(), Set.of(CqlIdentifier.fromCql("by_note")));
    same(shop.getView("by_id").orElseThrow().getBaseTable(), table.getName());
    same(shop.getUserDefinedType("place").orElseThrow().getFieldNames().toString(), "[city, zip]");
    var tokens = metadata.getTokenMap().orElseThrow();
    var key = StandardCharsets.UTF_8.encode("é");
    same(tokens.getReplicas("shop", key), Set.copyOf(metadata.getNodes().values()));
    same(tokens.newToken(key), session.execute("SELECT token(customer) FROM shop.orders LIMIT 1").one().getToken(0));
  }

  private static void checkReplication(CqlSession session) {
    var metadata = session.getMetadata();
    var factors = metadata.getKeyspace("production").orElseThrow().getReplication();
    same(List.of(factors.get("datacenter1"), factors.get("us-east")), List.of("3", "2"));
    var replicas = metadata.getTokenMap().orElseThrow().getReplicas("production", StandardCharsets.UTF_8.encode("tea"));
    same(replicas, Set.copyOf(metadata.getNodes().values()));
    var insert = SimpleStatement.newInstance("INSERT INTO production.stock (item) VALUES ('tea') IF NOT EXISTS");
    same(session.execute(insert.setConsistencyLevel(ConsistencyLevel.EACH_QUORUM)).wasApplied(), true);
  }

  private static void same(Object got, Object want) {
    if (!want.equals(got)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }

  private static <T extends Exception> T refusal(Class<T> kind, Callable<?> action) throws Exception {
    try {
      action.call();
    } catch (RuntimeException error) {
      if (kind.isInstance(error)) {
        return kind.cast(error);
      }
      throw error;
    }
    throw new AssertionError("no " + kind.getSimpleName());
  }
}
