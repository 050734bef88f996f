"""A stand-in for Apache Cassandra, for tests. Importing this package imports no driver and starts nothing."""

from cassd._cluster import Cluster
from cassd._node import Fault, Finding, Known, Node
from cassd._process import CassdError, find_binary
from cassd._server import Server

__all__ = ["CassdError", "Cluster", "Fault", "Finding", "Known", "Node", "Server", "find_binary"]
