package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlIdentifier;
import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.DefaultDriverOption;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.config.DriverExecutionProfile;
import com.datastax.oss.driver.api.core.config.OptionsMap;
import com.datastax.oss.driver.api.core.config.ProgrammaticDriverConfigLoaderBuilder;
import com.datastax.oss.driver.api.core.config.TypedDriverOption;
import com.datastax.oss.driver.api.core.loadbalancing.NodeDistance;
import java.net.InetSocketAddress;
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
    // System properties outrank what is set here, and a test must never reach a real cluster.
    DriverExecutionProfile settings = loader.getInitialConfig().getDefaultProfile();
    if (!settings.getStringList(DefaultDriverOption.CONTACT_POINTS).equals(contactPoints(nodes))
        || settings.isDefined(DefaultDriverOption.CLOUD_SECURE_CONNECT_BUNDLE)) {
      throw new CassdException("A system property or a SessionCustomizer gives the driver contact points other than cassd's.");
    }
    CqlSessionBuilder session = CqlSession.builder().withConfigLoader(loader).withKeyspace(keyspace);
    session.withLocalDatacenter(nodes.get(0).datacenter());
    customizer.customize(session);
    return session.build();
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
        // Each cached server has two sessions, which the driver would soon take for a leak.
        .withInt(DefaultDriverOption.SESSION_LEAK_THRESHOLD, 0);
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

  /** Opens the least session that reaches one node. It reads none of the application's settings. */
  static CqlSession openControls(CassdNode node) {
    OptionsMap options = OptionsMap.driverDefaults();
    options.put(TypedDriverOption.PROTOCOL_VERSION, "V4");
    options.put(TypedDriverOption.METADATA_SCHEMA_ENABLED, false);
    options.put(TypedDriverOption.METADATA_TOKEN_MAP_ENABLED, false);
    options.put(TypedDriverOption.REQUEST_TIMEOUT, Duration.ofMinutes(1));
    options.put(TypedDriverOption.SESSION_LEAK_THRESHOLD, 0);
    options.put(TypedDriverOption.COALESCER_INTERVAL, Duration.ZERO);
    options.put(TypedDriverOption.NETTY_DAEMON, true);
    options.put(TypedDriverOption.NETTY_IO_SIZE, 1);
    options.put(TypedDriverOption.NETTY_IO_SHUTDOWN_QUIET_PERIOD, 0);
    options.put(TypedDriverOption.NETTY_ADMIN_SHUTDOWN_QUIET_PERIOD, 0);
    InetSocketAddress address = node.contactPoint();
    CqlSessionBuilder session = CqlSession.builder()
        .withConfigLoader(DriverConfigLoader.fromMap(options))
        .addContactPoint(address)
        .withLocalDatacenter(node.datacenter())
        .withNodeDistanceEvaluator((other, local) -> other.getEndPoint().resolve().equals(address) ? null : NodeDistance.IGNORED);
    if (node.auth) {
      session.withAuthCredentials(SUPERUSER, SUPERUSER);
    }
    return session.build();
  }
}
