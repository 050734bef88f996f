package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import com.datastax.oss.driver.api.core.config.ProgrammaticDriverConfigLoaderBuilder;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Proxy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.springframework.beans.factory.support.DefaultListableBeanFactory;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.core.env.ConfigurableEnvironment;
import org.springframework.core.env.MapPropertySource;
import org.springframework.test.context.ContextConfigurationAttributes;
import org.springframework.test.context.ContextCustomizer;
import org.springframework.test.context.ContextCustomizerFactory;
import org.springframework.test.context.MergedContextConfiguration;
import org.springframework.test.context.TestContextAnnotationUtils;
import org.springframework.test.context.junit.jupiter.SpringExtension;
import org.springframework.util.ClassUtils;

/**
 * Gives each of Spring's test contexts a server of its own, which lives as long as the context is cached. So the tables that
 * an application makes at its start are there for every class that shares it.
 * Only this class and {@link SpringSessions} need Spring.
 */
final class SpringSupport implements ContextCustomizerFactory {
  private static final String PREFIX = "spring.cassandra.";
  /** The interface by which Spring Boot 3, and then 4, lets a bean change the driver's options. */
  private static final List<String> DRIVER_CUSTOMIZERS = List.of(
      "org.springframework.boot.autoconfigure.cassandra.DriverConfigLoaderBuilderCustomizer",
      "org.springframework.boot.cassandra.autoconfigure.DriverConfigLoaderBuilderCustomizer");

  static Database database(ExtensionContext context) {
    return SpringExtension.getApplicationContext(context).getBean(Database.class);
  }

  @Override
  public ContextCustomizer createContextCustomizer(Class<?> testClass, List<ContextConfigurationAttributes> attributes) {
    Cassd annotation = TestContextAnnotationUtils.findMergedAnnotation(testClass, Cassd.class);
    return annotation == null ? null : new Customizer(annotation);
  }

  /** Its equality is part of the key of Spring's cache, so classes with other options get another context. */
  private record Customizer(Cassd annotation) implements ContextCustomizer {
    @Override
    public void customizeContext(ConfigurableApplicationContext context, MergedContextConfiguration merged) {
      CassdOptions options = CassdOptions.of(annotation);
      if (options.isCluster()) {
        throw new CassdException("A Spring test cannot have a cluster, because each test gets a new one and they share one application.");
      }
      ConfigurableEnvironment environment = context.getEnvironment();
      if (options.datacenter.isEmpty()) {
        options.datacenter(property(environment, "local-datacenter"));
      }
      String keyspace = annotation.keyspace().isEmpty() ? property(environment, "keyspace-name") : annotation.keyspace();
      DefaultListableBeanFactory beans = (DefaultListableBeanFactory) context.getBeanFactory();
      Database database = new Database(annotation, options, keyspace, () -> List.copyOf(beans.getBeansOfType(CqlSession.class).values()));
      // Beans are destroyed in reverse order, so the server outlasts the application's sessions.
      beans.registerDisposableBean("cassdDatabase", database::close);
      beans.registerSingleton("cassdDatabase", database);
      beans.registerSingleton("cassdServer", database.server);
      beans.addBeanPostProcessor(new SpringSessions(database.server));
      environment.getPropertySources().addFirst(new MapPropertySource("cassd", properties(database.server, keyspace)));
      for (String name : DRIVER_CUSTOMIZERS) {
        if (ClassUtils.isPresent(name, context.getClassLoader())) {
          beans.registerSingleton(name, driverCustomizer(ClassUtils.resolveClassName(name, context.getClassLoader()), database.server));
        }
      }
    }
  }

  /** A placeholder that only production's environment can fill counts as no value. */
  private static String property(ConfigurableEnvironment environment, String name) {
    String value = environment.resolvePlaceholders("${" + PREFIX + name + ":}");
    return value.contains("${") ? "" : value;
  }

  private static Map<String, Object> properties(CassdServer server, String keyspace) {
    Map<String, Object> properties = new HashMap<>();
    properties.put(PREFIX + "contact-points", server.host() + ":" + server.port());
    properties.put(PREFIX + "port", server.port());
    properties.put(PREFIX + "local-datacenter", server.datacenter());
    properties.put(PREFIX + "ssl.enabled", false);
    properties.put(PREFIX + "ssl.bundle", "");
    if (server.auth) {
      properties.put(PREFIX + "username", DriverSettings.SUPERUSER);
      properties.put(PREFIX + "password", DriverSettings.SUPERUSER);
    }
    if (!keyspace.isEmpty()) {
      properties.put(PREFIX + "keyspace-name", keyspace);
    }
    return properties;
  }

  private static Object driverCustomizer(Class<?> type, CassdServer server) {
    Object identity = new Object();
    InvocationHandler handler = (proxy, method, arguments) -> {
      if (method.getDeclaringClass() == Object.class) {
        return method.getName().equals("equals") ? proxy == arguments[0] : method.invoke(identity, arguments);
      }
      DriverSettings.adapt((ProgrammaticDriverConfigLoaderBuilder) arguments[0], List.of(server));
      return null;
    };
    return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, handler);
  }
}
