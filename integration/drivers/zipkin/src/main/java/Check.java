import java.io.IOException;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import zipkin2.Endpoint;
import zipkin2.Span;
import zipkin2.storage.QueryRequest;
import zipkin2.storage.cassandra.CassandraStorage;

/** Zipkin's storage library, whose search needs SASI, against one server. Arguments: HOST PORT PASSWORD. */
public final class Check {
  private static final long NOW_MILLIS = System.currentTimeMillis();
  private static final long HOUR_MILLIS = 3_600_000;
  private static final String CHECKOUT = "00000000000000a1";
  private static final String BROWSE = "00000000000000b2";
  private static final String REFUND = "00000000000000c3";

  private Check() {}

  public static void main(String[] args) throws IOException {
    try (var storage = connect(args)) {
      var health = storage.check();
      if (!health.ok()) {
        throw new AssertionError("the library could not create its schema", health.error());
      }
      storage.spanConsumer().accept(spans()).execute();
    }
    // A second start finds the schema through the driver's metadata, and judges from it whether search is possible.
    try (var storage = connect(args)) {
      checkNames(storage);
      checkSearches(storage);
    }
  }

  private static CassandraStorage connect(String[] args) {
    var builder = CassandraStorage.newBuilder().contactPoints(args[0] + ":" + args[1]).autocompleteKeys(List.of("region"));
    if (!args[2].isEmpty()) {
      builder.username("cassandra").password(args[2]);
    }
    return builder.build();
  }

  private static List<Span> spans() {
    return List.of(
        span(CHECKOUT, 1, "shop", "checkout", 900_000).putTag("region", "north").putTag("error", "declined").build(),
        span(CHECKOUT, 2, "bank", "charge", 700_000).parentId(1).addAnnotation(NOW_MILLIS * 1000, "retried").build(),
        span(BROWSE, 3, "shop", "browse", 5_000).putTag("region", "northwest").remoteEndpoint(service("catalog")).build(),
        span(REFUND, 4, "bank", "refund", 40_000).putTag("region", "north").build());
  }

  private static Span.Builder span(String trace, long id, String service, String name, long micros) {
    return Span.newBuilder().traceId(trace).id(id).name(name).localEndpoint(service(service))
        .timestamp((NOW_MILLIS - 60_000 + id) * 1000).duration(micros);
  }

  private static Endpoint service(String name) {
    return Endpoint.newBuilder().serviceName(name).build();
  }

  private static void checkNames(CassandraStorage storage) throws IOException {
    var names = storage.serviceAndSpanNames();
    same(names.getServiceNames().execute(), List.of("bank", "shop"));
    same(names.getSpanNames("shop").execute(), List.of("browse", "checkout"));
    same(names.getRemoteServiceNames("shop").execute(), List.of("catalog"));
    same(storage.autocompleteTags().getValues("region").execute(), List.of("north", "northwest"));
    same(storage.traces().getTrace(CHECKOUT).execute().stream().map(Span::name).sorted().toList(), List.of("charge", "checkout"));
  }

  private static void checkSearches(CassandraStorage storage) throws IOException {
    finds(storage, query -> query, CHECKOUT, BROWSE, REFUND);
    finds(storage, query -> query.serviceName("shop"), CHECKOUT, BROWSE);
    finds(storage, query -> query.serviceName("bank").spanName("refund"), REFUND);
    finds(storage, query -> query.serviceName("shop").remoteServiceName("catalog"), BROWSE);
    finds(storage, query -> query.parseAnnotationQuery("region=north"), CHECKOUT, REFUND);
    finds(storage, query -> query.parseAnnotationQuery("region=nor"));
    finds(storage, query -> query.parseAnnotationQuery("error"), CHECKOUT);
    finds(storage, query -> query.parseAnnotationQuery("retried"), CHECKOUT);
    finds(storage, query -> query.parseAnnotationQuery("region=north and error"), CHECKOUT);
    finds(storage, query -> query.serviceName("bank").parseAnnotationQuery("region=north"), REFUND);
    finds(storage, query -> query.serviceName("bank").minDuration(100_000L), CHECKOUT);
    finds(storage, query -> query.serviceName("shop").minDuration(1_000L).maxDuration(10_000L), BROWSE);
    finds(storage, query -> query.minDuration(30_000L), CHECKOUT, REFUND);
    finds(storage, query -> query.minDuration(1_000_000L));
  }

  private static void finds(CassandraStorage storage, UnaryOperator<QueryRequest.Builder> narrow, String... traces) throws IOException {
    var query = narrow.apply(QueryRequest.newBuilder().endTs(NOW_MILLIS).lookback(HOUR_MILLIS).limit(10)).build();
    var found = storage.spanStore().getTraces(query).execute().stream().map(trace -> trace.get(0).traceId()).sorted().toList();
    if (!found.equals(List.of(traces))) {
      throw new AssertionError(query + " found " + found + ", not " + List.of(traces));
    }
  }

  private static void same(Object got, Object want) {
    if (!Objects.equals(got, want)) {
      throw new AssertionError("got " + got + ", want " + want);
    }
  }
}
