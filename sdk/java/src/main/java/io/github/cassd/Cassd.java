package io.github.cassd;

import java.lang.annotation.Documented;
import java.lang.annotation.ElementType;
import java.lang.annotation.Inherited;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.extension.ExtendWith;

/**
 * Gives each test a clean database. Parameters and fields of the types {@code CqlSession}, {@link CassdServer} and
 * {@link CassdCluster} are filled in, unless they have an annotation. On a method, this takes the place of the class's.
 */
@Documented
@Inherited
@Target({ElementType.TYPE, ElementType.METHOD})
@Retention(RetentionPolicy.RUNTIME)
@ExtendWith(CassdExtension.class)
public @interface Cassd {
  /** The migrations: a file or a folder, as a path or as {@code classpath:NAME}. */
  String init() default "";

  /** The server's datacenter. By default it is that of the Spring application, if there is one, or else the server chooses. */
  String datacenter() default "";

  /** The session's keyspace, as CQL writes it. If there are no migrations, it is created. */
  String keyspace() default "";

  /** Whether a single server stands for every replica that a keyspace names. */
  boolean anyReplication() default true;

  /** Whether logins are required. Sessions log in as cassandra, with the password cassandra. */
  boolean auth() default false;

  /** A cassandra.yaml, as a path or as {@code classpath:NAME}. */
  String config() default "";

  /** Further flags for cassd. */
  String[] args() default {};

  /** Gives each test a new cluster of this many nodes, in place of a server. */
  int nodes() default 0;

  /** Gives each test a new cluster with these datacenters, each written as {@code NAME=COUNT}. */
  String[] datacenters() default {};

  /** Changes the session that is injected. The class needs a constructor without parameters. */
  Class<? extends SessionCustomizer> session() default SessionCustomizer.class;
}
