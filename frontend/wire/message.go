package wire

import (
	"bytes"
	"slices"
	"strings"

	"github.com/datastax/go-cassandra-native-protocol/message"
	"github.com/datastax/go-cassandra-native-protocol/primitive"

	"github.com/cassd/cassd/internal/failure"
)

// DecodeMessage decodes a request that is not a Call. The message does not alias the frame.
func DecodeMessage(frame Frame) (message.Message, error) {
	// The library allocates whatever a 32-bit length claims, so those are first checked against the bytes present.
	d := decoder{rest: frame.Body}
	switch frame.Opcode {
	case primitive.OpCodePrepare:
		d.longString()
		if frame.Version >= V5 && primitive.PrepareFlag(d.int32()).Contains(primitive.PrepareFlagWithKeyspace) && len(d.string()) == 0 {
			d.refuseEmptyKeyspace()
		}
	case primitive.OpCodeAuthResponse:
		d.bytes()
	case primitive.OpCodeRegister:
		return decodeRegister(&d)
	}
	if d.err != nil {
		return nil, d.err
	}
	decoded, err := codecOf(frame.Opcode).Decode(bytes.NewReader(frame.Body), frame.Version.library())
	if err != nil {
		return nil, failure.Protocolf("Malformed %s message: %v", Name(frame.Opcode), err)
	}
	return decoded, nil
}

// decodeRegister takes event types in any letter case, as Cassandra does and the library does not.
func decodeRegister(d *decoder) (message.Message, error) {
	var register message.Register
	for n := d.uint16(); n > 0 && d.err == nil; n-- {
		name := string(d.string())
		event := primitive.EventType(strings.ToUpper(name))
		if !event.IsValid() {
			d.failf("Invalid value '%s' for Type", name)
		}
		register.EventTypes = append(register.EventTypes, event)
	}
	return &register, d.err
}

// Name returns the protocol's name for a request.
func Name(opcode primitive.OpCode) string {
	// The library spells one as "OpCode AUTH RESPONSE [0x0F]".
	words := strings.Fields(opcode.String())
	return strings.Join(words[1:len(words)-1], "_")
}

// codecOf returns the library's codec for an opcode that is valid.
func codecOf(opcode primitive.OpCode) message.Codec {
	codecs := message.DefaultMessageCodecs
	return codecs[slices.IndexFunc(codecs, func(c message.Codec) bool { return c.GetOpCode() == opcode })]
}
