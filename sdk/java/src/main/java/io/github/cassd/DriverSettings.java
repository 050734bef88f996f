package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlIdentifier;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.config.DriverExecutionProfile;
import com.datastax.oss.driver.api.core.config.ProgrammaticDriverConfigLoaderBuilder;
import java.time.Duration;
import java.util.List;

/** The driver's settings for a session with cassd. */
final class DriverSettings {
  /** The name and the password of the first superuser. */
  static final String SUPERUSER = "cassandra";

  private DriverSettings() {}

  /** Opens a test's session, with the application's own application.conf. A null keyspace leaves the choice to that file. */
  static CqlSession open(List<CassdNode> nodes, CqlIdentifier keyspace, SessionCustomizer customizer) {
    ProgrammaticDriverConfigLoaderBuilder config = DriverConfigLoader.programmaticBuilder();
    adapt(config, nodes);
    customizer.configure(config);
    DriverConfigLoader loader = config.build();
    requireNoOtherCluster(loader, nodes, "A system property or a SessionCustomizer");
    if (loader.getInitialConfig().getDefaultProfile().getStringList(DefaultDriverOption.CONTACT_POINTS, List.of()).isEmpty()) {
      throw new CassdException("A SessionCustomizer has removed cassd's contact points.");
    }
    boolean oneReplica = nodes.get(0) instanceof CassdServer server && server.anyReplication;
    CqlSessionBuilder session = oneReplica ? new DriverInternals.OneReplicaBuilder() : CqlSession.builder();
    session.withConfigLoader(loader).withKeyspace(keyspace).withLocalDatacenter(nodes.get(0).datacenter());
    for (DriverExecutionProfile profile : loader.getInitialConfig().getProfiles().values()) {
      String wanted = profile.getString(DefaultDriverOption.LOAD_BALANCING_LOCAL_DATACENTER);
      if (nodes.stream().noneMatch(node -> node.datacenter().equals(wanted))) {
        session.withLocalDatacenter(profile.getName(), nodes.get(0).datacenter());
      }
    }
    customizer.customize(session);
    return session.build();
  }

  /** System properties outrank what {@link #adapt} sets, and a test must never reach a real cluster. */
  static void requireNoOtherCluster(DriverConfigLoader loader, List<CassdNode> nodes, String suspects) {
    DriverExecutionProfile settings = loader.getInitialConfig().getDefaultProfile();
    if (!contactPoints(nodes).containsAll(settings.getStringList(DefaultDriverOption.CONTACT_POINTS, List.of()))
        || settings.isDefined(DefaultDriverOption.CLOUD_SECURE_CONNECT_BUNDLE)) {
      throw new CassdException(suspects + " gives the driver contact points other than cassd's.");
    }
  }

  /** Replaces the options that say how to reach production, and turns off the waits that only slow a test down. */
  static void adapt(ProgrammaticDriverConfigLoaderBuilder config, List<CassdNode> nodes) {
    config
        .withStringList(DefaultDriverOption.CONTACT_POINTS, contactPoints(nodes))
        .withString(DefaultDriverOption.LOAD_BALANCING_LOCAL_DATACENTER, nodes.get(0).datacenter())
        .withString(DefaultDriverOption.ADDRESS_TRANSLATOR_CLASS, "PassThroughAddressTranslator")
        .without(DefaultDriverOption.CLOUD_SECURE_CONNECT_BUNDLE)
        .without(DefaultDriverOption.SSL_ENGINE_FACTORY_CLASS)
        .withDuration(DefaultDriverOption.METADATA_SCHEMA_WINDOW, Duration.ZERO)
        .withDuration(DefaultDriverOption.METADATA_TOPOLOGY_WINDOW, Duration.ZERO)
        .withInt(DefaultDriverOption.NETTY_IO_SHUTDOWN_QUIET_PERIOD, 0)
        .withInt(DefaultDriverOption.NETTY_ADMIN_SHUTDOWN_QUIET_PERIOD, 0)
        // Each cached server has a session, and the driver would soon take them for a leak. Early drivers lack the constant.
        .withInt(() -> "advanced.session-leak.threshold", 0);
    if (nodes.get(0).auth) {
      config
          .withString(DefaultDriverOption.AUTH_PROVIDER_CLASS, "PlainTextAuthProvider")
          .withString(DefaultDriverOption.AUTH_PROVIDER_USER_NAME, SUPERUSER)
          .withString(DefaultDriverOption.AUTH_PROVIDER_PASSWORD, SUPERUSER);
    } else {
      config.without(DefaultDriverOption.AUTH_PROVIDER_CLASS);
    }
  }

  /** Returns the addresses of the nodes in the first node's datacenter. */
  static List<String> contactPoints(List<CassdNode> nodes) {
    String local = nodes.get(0).datacenter();
    return nodes.stream().filter(node -> node.datacenter().equals(local)).map(node -> node.host() + ":" + node.port()).toList();
  }
}
