package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlIdentifier;
import com.datastax.oss.driver.api.core.CqlSession;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.List;
import java.util.Optional;
import org.junit.platform.commons.support.ReflectionSupport;

/**
 * The session that tests share. Nothing undoes a USE or a close but a new session, so tests get a stand-in that passes each
 * call to the current one. What a class has built on the session in {@code @BeforeAll} thus goes on working.
 */
final class TestSession implements InvocationHandler {
  final CqlSession standIn;
  private final List<CassdNode> nodes;
  private final SessionCustomizer customizer;

  private CqlIdentifier keyspace;
  private CqlSession current;
  private Optional<CqlIdentifier> cleanKeyspace;

  TestSession(List<CassdNode> nodes, String keyspace, Class<? extends SessionCustomizer> customizer) {
    this.nodes = nodes;
    this.keyspace = keyspace.isEmpty() ? null : CqlIdentifier.fromCql(keyspace);
    this.customizer = customizer == SessionCustomizer.class ? new SessionCustomizer() {} : ReflectionSupport.newInstance(customizer);
    standIn = (CqlSession) Proxy.newProxyInstance(CqlSession.class.getClassLoader(), new Class<?>[] {CqlSession.class}, this);
  }

  /** Reports whether a value is the stand-in of any such session. */
  static boolean isStandIn(Object value) {
    return Proxy.isProxyClass(value.getClass()) && Proxy.getInvocationHandler(value) instanceof TestSession;
  }

  @Override
  public Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (method.getName().equals("equals")) {
      return proxy == arguments[0];
    }
    try {
      return method.invoke(method.getDeclaringClass() == Object.class ? this : current(), arguments);
    } catch (InvocationTargetException e) {
      throw e.getCause();
    }
  }

  private synchronized CqlSession current() {
    if (current == null) {
      current = DriverSettings.open(nodes, keyspace, customizer);
      cleanKeyspace = current.getKeyspace();
    }
    return current;
  }

  /** Accepts any USE so far as part of the clean state, and returns the keyspace to give to {@link #reset}. */
  synchronized CqlIdentifier save() {
    if (current != null && !current.getKeyspace().equals(cleanKeyspace)) {
      cleanKeyspace = current.getKeyspace();
      keyspace = cleanKeyspace.orElse(null);
    }
    return keyspace;
  }

  /** Follows a restore of the server. */
  synchronized void reset(CqlIdentifier saved) {
    if (current != null && (saved != keyspace || current.isClosed() || !current.getKeyspace().equals(cleanKeyspace))) {
      close();
    }
    keyspace = saved;
  }

  /** Returns the driver's session, if one is open. */
  synchronized Optional<CqlSession> opened() {
    return Optional.ofNullable(current);
  }

  synchronized void close() {
    if (current != null) {
      current.close();
      current = null;
    }
  }
}
