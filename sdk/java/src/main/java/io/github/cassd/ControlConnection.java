package io.github.cassd;

import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Proxy;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;

/**
 * One socket that sends the controls' statements, one at a time, in version 4 of the native protocol. A session of the driver
 * would cost each server a second start, two more connections and several threads.
 */
final class ControlConnection implements AutoCloseable {
  private static final int TIMEOUT_MILLIS = 60_000;
  private static final byte VERSION = 4;
  private static final int HEADER_BYTES = 9;
  private static final int HAS_WARNINGS = 0x08;

  private static final byte ERROR = 0x00;
  private static final byte STARTUP = 0x01;
  private static final byte AUTHENTICATE = 0x03;
  private static final byte QUERY = 0x07;
  private static final byte AUTH_RESPONSE = 0x0F;

  private static final int CONSISTENCY_ONE = 0x0001;
  private static final int WITH_VALUES = 0x01;
  private static final int KIND_ROWS = 0x0002;
  private static final int GLOBAL_TABLE = 0x0001;

  /** The cells of a row, in the order of the SELECT. */
  record Row(List<byte[]> cells) {
    String text(int column) {
      return cells.get(column) == null ? null : new String(cells.get(column), StandardCharsets.UTF_8);
    }

    /** Reads an int or a bigint that is not negative. */
    long count(int column) {
      long count = 0;
      for (byte next : cells.get(column)) {
        count = count << Byte.SIZE | Byte.toUnsignedLong(next);
      }
      return count;
    }
  }

  private record Answer(byte opcode, DataInputStream body) {}

  private final Socket socket = new Socket(Proxy.NO_PROXY);
  private final DataInputStream in;

  /** Connects, and logs in as the first superuser if the server asks. */
  ControlConnection(InetSocketAddress address) throws IOException {
    try {
      socket.setTcpNoDelay(true);
      socket.setSoTimeout(TIMEOUT_MILLIS);
      socket.connect(address, TIMEOUT_MILLIS);
      in = new DataInputStream(new BufferedInputStream(socket.getInputStream()));
      startUp();
    } catch (IOException | RuntimeException e) {
      close();
      throw e;
    }
  }

  private void startUp() throws IOException {
    ByteArrayOutputStream options = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(options);
    out.writeShort(1);
    out.writeUTF("CQL_VERSION");
    out.writeUTF("3.0.0");
    Answer answer = exchange(STARTUP, options);
    if (answer.opcode() == AUTHENTICATE) {
      ByteArrayOutputStream token = new ByteArrayOutputStream();
      writeValue(new DataOutputStream(token), "\0" + DriverSettings.SUPERUSER + "\0" + DriverSettings.SUPERUSER);
      exchange(AUTH_RESPONSE, token);
    }
  }

  /** Binds strings, integers and booleans. A SELECT may return only columns of simple types. */
  List<Row> execute(String statement, Object... values) throws IOException {
    ByteArrayOutputStream query = new ByteArrayOutputStream();
    DataOutputStream out = new DataOutputStream(query);
    writeValue(out, statement);
    out.writeShort(CONSISTENCY_ONE);
    out.writeByte(WITH_VALUES);
    out.writeShort(values.length);
    for (Object value : values) {
      writeValue(out, value);
    }
    DataInputStream result = exchange(QUERY, query).body();
    return result.readInt() == KIND_ROWS ? readRows(result) : List.of();
  }

  private Answer exchange(byte opcode, ByteArrayOutputStream request) throws IOException {
    ByteBuffer frame = ByteBuffer.allocate(HEADER_BYTES + request.size());
    frame.put(VERSION).put((byte) 0).putShort((short) 0).put(opcode).putInt(request.size()).put(request.toByteArray());
    socket.getOutputStream().write(frame.array());

    in.readByte(); // the version
    byte flags = in.readByte();
    in.readShort(); // the stream
    byte answered = in.readByte();
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    DataInputStream body = new DataInputStream(new ByteArrayInputStream(bytes));
    if ((flags & HAS_WARNINGS) != 0) {
      skipStrings(body, body.readUnsignedShort());
    }
    if (answered == ERROR) {
      body.readInt(); // the code
      throw new CassdException(new String(body.readNBytes(body.readUnsignedShort()), StandardCharsets.UTF_8));
    }
    return new Answer(answered, body);
  }

  private static void writeValue(DataOutputStream out, Object value) throws IOException {
    byte[] bytes;
    if (value instanceof Integer number) {
      bytes = ByteBuffer.allocate(Integer.BYTES).putInt(number).array();
    } else if (value instanceof Boolean truth) {
      bytes = new byte[] {(byte) (truth ? 1 : 0)};
    } else {
      bytes = ((String) value).getBytes(StandardCharsets.UTF_8);
    }
    out.writeInt(bytes.length);
    out.write(bytes);
  }

  private static List<Row> readRows(DataInputStream result) throws IOException {
    boolean oneTable = (result.readInt() & GLOBAL_TABLE) != 0;
    int columns = result.readInt();
    // The keyspace and the table are named either once, or before the name of each column.
    skipStrings(result, oneTable ? 2 : 0);
    for (int column = 0; column < columns; column++) {
      skipStrings(result, oneTable ? 1 : 3);
      result.readShort(); // the type
    }
    List<Row> rows = new ArrayList<>();
    for (int left = result.readInt(); left > 0; left--) {
      List<byte[]> cells = new ArrayList<>();
      for (int column = 0; column < columns; column++) {
        int length = result.readInt();
        cells.add(length < 0 ? null : result.readNBytes(length));
      }
      rows.add(new Row(cells));
    }
    return rows;
  }

  private static void skipStrings(DataInputStream body, int count) throws IOException {
    for (int n = 0; n < count; n++) {
      body.skipNBytes(body.readUnsignedShort());
    }
  }

  @Override
  public void close() {
    try {
      socket.close();
    } catch (IOException e) {
      // Nothing is waiting to be sent.
    }
  }
}
