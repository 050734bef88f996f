package io.github.cassd;

import com.datastax.oss.driver.api.core.CqlSession;
import java.lang.reflect.Constructor;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Parameter;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.BeforeEachCallback;
import org.junit.jupiter.api.extension.BeforeTestExecutionCallback;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.ExtensionContext;
import org.junit.jupiter.api.extension.ExtensionContext.Namespace;
import org.junit.jupiter.api.extension.ExtensionContext.Store;
import org.junit.jupiter.api.extension.ParameterContext;
import org.junit.jupiter.api.extension.ParameterResolver;
import org.junit.platform.commons.support.AnnotationSupport;
import org.junit.platform.commons.support.HierarchyTraversalMode;
import org.junit.platform.commons.support.ReflectionSupport;

/** What {@link Cassd} registers with JUnit: it finds each class and test its {@link Lease}, and injects the parts. */
final class CassdExtension
    implements BeforeAllCallback, BeforeEachCallback, BeforeTestExecutionCallback, AfterEachCallback, ParameterResolver {
  private static final Namespace NAMESPACE = Namespace.create(CassdExtension.class);
  private static final Set<Class<?>> TYPES = Set.of(CqlSession.class, CassdServer.class, CassdCluster.class);
  private static final String SPRING_EXTENSION = "org.springframework.test.context.junit.jupiter.SpringExtension";

  @Override
  public void beforeAll(ExtensionContext context) throws IllegalAccessException {
    List<Field> statics = fields(context.getRequiredTestClass(), true);
    if (CassdOptions.of(annotation(context).orElseThrow()).isCluster() && statics.isEmpty()) {
      return;
    }
    Lease lease = lease(context);
    inject(lease, statics, null);
    Optional<Object> instance = context.getTestInstance();
    if (instance.isPresent()) {
      inject(lease, fields(instance.get().getClass(), false), instance.get());
    }
  }

  @Override
  public void beforeEach(ExtensionContext context) throws IllegalAccessException {
    Lease lease = lease(context);
    for (Object instance : context.getRequiredTestInstances().getAllInstances()) {
      inject(lease, fields(instance.getClass(), false), instance);
    }
  }

  /** Spring may have replaced its context, and the server with it, since this extension's turn before the test. */
  @Override
  public void beforeTestExecution(ExtensionContext context) throws IllegalAccessException {
    if (usesSpring(context)) {
      beforeEach(context);
      inject(lease(context), fields(context.getRequiredTestClass(), true), null);
    }
  }

  /** JUnit would close the lease a moment later, but would hide a dead server's log behind a message of its own. */
  @Override
  public void afterEach(ExtensionContext context) {
    release(context);
  }

  @Override
  public boolean supportsParameter(ParameterContext parameterContext, ExtensionContext context) {
    Parameter parameter = parameterContext.getParameter();
    if (!TYPES.contains(parameter.getType()) || parameter.getAnnotations().length > 0) {
      return false;
    }
    // Spring claims all the parameters of a constructor that it autowires, and JUnit refuses two claims.
    return !(parameter.getDeclaringExecutable() instanceof Constructor<?> && usesSpring(context));
  }

  @Override
  public Object resolveParameter(ParameterContext parameterContext, ExtensionContext context) {
    Class<?> type = parameterContext.getParameter().getType();
    Object value = lease(context).valueOf(type);
    if (value == null) {
      throw new CassdException(type == CassdCluster.class
          ? "A CassdCluster needs the option nodes or datacenters in @Cassd."
          : "A cluster has no checkpoints or clock, so there is no CassdServer. Ask for a CassdCluster.");
    }
    return value;
  }

  private static Lease lease(ExtensionContext context) {
    Store store = context.getStore(NAMESPACE);
    Lease lease = store.get(context.getUniqueId(), Lease.class);
    if (lease != null && lease.scope() != null && lease.scope().database.server.isClosed() && usesSpring(context)) {
      release(context);
      lease = null;
    }
    if (lease == null) {
      lease = newLease(context);
      store.put(context.getUniqueId(), lease);
    }
    return lease;
  }

  private static void release(ExtensionContext context) {
    Lease lease = context.getStore(NAMESPACE).remove(context.getUniqueId(), Lease.class);
    if (lease != null) {
      lease.close();
    }
  }

  private static Lease newLease(ExtensionContext context) {
    Cassd annotation = annotation(context).orElseThrow();
    Optional<ExtensionContext> outer = enclosingClass(context).filter(other -> annotation(other).equals(Optional.of(annotation)));
    Optional<Scope> outerScope = outer.map(other -> other.getStore(NAMESPACE).get(other.getUniqueId(), Lease.class)).map(Lease::scope);
    boolean isTest = context.getTestMethod().isPresent();
    if (usesSpring(context)) {
      if (isTest && outer.isEmpty()) {
        throw new CassdException("In a Spring test, @Cassd belongs on the class, because its methods share one application.");
      }
      Database database = SpringSupport.database(context);
      return Lease.within(outerScope.filter(scope -> scope.database == database).orElse(database.root));
    }
    if (CassdOptions.of(annotation).isCluster()) {
      if (!isTest) {
        throw new CassdException("Each test gets a new cluster, so a static field, a constructor or @BeforeAll cannot have one.");
      }
      return Lease.ofNewCluster(annotation);
    }
    if (outerScope.isPresent()) {
      return Lease.within(outerScope.get());
    }
    return context.getRoot().getStore(NAMESPACE).getOrComputeIfAbsent(Pool.class, key -> new Pool(), Pool.class).lease(annotation);
  }

  private static Optional<Cassd> annotation(ExtensionContext context) {
    return AnnotationSupport.findAnnotation(context.getElement(), Cassd.class)
        .or(() -> context.getParent().flatMap(CassdExtension::annotation));
  }

  /** Skips the context that a parameterized or repeated test has between its runs and its class. */
  private static Optional<ExtensionContext> enclosingClass(ExtensionContext context) {
    return context.getParent().flatMap(parent -> parent.getTestMethod().isPresent() ? enclosingClass(parent) : Optional.of(parent));
  }

  /** Goes by name, because Spring may not be on the classpath. */
  private static boolean usesSpring(ExtensionContext context) {
    for (ExtendWith extendWith : AnnotationSupport.findRepeatableAnnotations(context.getElement(), ExtendWith.class)) {
      for (Class<?> extension : extendWith.value()) {
        if (extension.getName().equals(SPRING_EXTENSION)) {
          return true;
        }
      }
    }
    return context.getParent().filter(CassdExtension::usesSpring).isPresent();
  }

  /** A field with an annotation, such as Autowired or Mock, is another extension's to fill. */
  private static List<Field> fields(Class<?> testClass, boolean statics) {
    return ReflectionSupport.findFields(
        testClass,
        field -> TYPES.contains(field.getType())
            && Modifier.isStatic(field.getModifiers()) == statics
            && !Modifier.isFinal(field.getModifiers())
            && field.getAnnotations().length == 0,
        HierarchyTraversalMode.TOP_DOWN);
  }

  private static void inject(Lease lease, List<Field> fields, Object instance) throws IllegalAccessException {
    for (Field field : fields) {
      field.setAccessible(true);
      boolean isTheTestsOwn = field.get(instance) instanceof CqlSession session && !TestSession.isStandIn(session);
      if (!isTheTestsOwn) {
        field.set(instance, lease.valueOf(field.getType()));
      }
    }
  }
}
