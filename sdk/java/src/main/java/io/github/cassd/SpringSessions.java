package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSessionBuilder;
import com.datastax.oss.driver.api.core.config.DriverConfigLoader;
import com.datastax.oss.driver.api.core.session.SessionBuilder;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ReflectionUtils;

/** Treats the beans from which an application builds its session as {@link DriverSettings#open} treats their like. */
record SpringSessions(CassdServer server) implements BeanPostProcessor {
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof DriverConfigLoader loader) {
      DriverSettings.requireNoOtherCluster(loader, List.of(server), "A system property or the bean " + name);
    }
    if (server.anyReplication && bean.getClass() == CqlSessionBuilder.class && buildersCanBeCopied()) {
      CqlSessionBuilder copy = new DriverInternals.OneReplicaBuilder();
      ReflectionUtils.shallowCopyFieldState(bean, copy);
      return copy;
    }
    return bean;
  }

  /** A copy leaves out final fields. So far the only one is the builder's reference to itself. */
  private static boolean buildersCanBeCopied() {
    return Stream.<Class<?>>of(SessionBuilder.class, CqlSessionBuilder.class)
        .flatMap(type -> Arrays.stream(type.getDeclaredFields()))
        .filter(field -> Modifier.isFinal(field.getModifiers()) && !Modifier.isStatic(field.getModifiers()))
        .allMatch(field -> field.getName().equals("self"));
  }
}
