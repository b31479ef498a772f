package ipc

import (
	"cmp"

	"google.golang.org/protobuf/encoding/protowire"

	"heddle/internal/hadoop/yarnpb"
)

// Every call and answer has headers, so they are coded here by field number,
// without allocating. A test checks this against the messages in yarnpb.

// fields holds the low-numbered fields of a message.
type fields struct {
	ints    [9]uint64
	bytes   [9][]byte
	present uint
}

// cut reads the first message of a frame, which must have the required fields.
func (f *fields) cut(frame []byte, required ...uint) (rest []byte, err error) {
	b, rest, err := cutMessage(frame)
	for len(b) > 0 {
		number, kind, n := protowire.ConsumeTag(b)
		if n < 0 {
			return nil, errMalformed
		}
		b = b[n:]
		slot := int(number)
		if slot >= len(f.ints) {
			slot = 0 // no field has this number
		}
		switch kind {
		case protowire.VarintType:
			f.ints[slot], n = protowire.ConsumeVarint(b)
		case protowire.BytesType:
			f.bytes[slot], n = protowire.ConsumeBytes(b)
		default:
			n = protowire.ConsumeFieldValue(number, kind, b)
		}
		if n < 0 {
			return nil, errMalformed
		}
		b, f.present = b[n:], f.present|1<<slot
	}
	for _, number := range required {
		if f.present&(1<<number) == 0 {
			return nil, errMalformed
		}
	}
	return rest, err
}

func appendInt(b []byte, number protowire.Number, value uint64) []byte {
	return protowire.AppendVarint(protowire.AppendTag(b, number, protowire.VarintType), value)
}

func appendBytes[T string | []byte](b []byte, number protowire.Number, value T) []byte {
	b = protowire.AppendTag(b, number, protowire.BytesType)
	return append(protowire.AppendVarint(b, uint64(len(value))), value...)
}

// cutRequestHeader reads an RpcRequestHeaderProto.
func cutRequestHeader(frame []byte) (call int32, rest []byte, err error) {
	var f fields
	if rest, err = f.cut(frame, 3); err != nil {
		return unknownCall, nil, err
	}
	call = int32(protowire.DecodeZigZag(f.ints[3]))
	if call >= 0 && f.ints[1] != uint64(yarnpb.RpcKindProto_RPC_PROTOCOL_BUFFER) {
		err = protocolViolation.Errorf("only protobuf calls are served, and this one is of kind %d", f.ints[1])
	}
	return call, rest, err
}

// appendRequestHeader writes an RpcRequestHeaderProto.
func appendRequestHeader(b []byte, call int32, clientID []byte) []byte {
	b = appendInt(b, 1, uint64(yarnpb.RpcKindProto_RPC_PROTOCOL_BUFFER))
	b = appendInt(b, 2, uint64(yarnpb.RpcRequestHeaderProto_RPC_FINAL_PACKET))
	b = appendInt(b, 3, protowire.EncodeZigZag(int64(call)))
	b = appendBytes(b, 4, clientID)
	if call >= 0 {
		b = appendInt(b, 5, 0) // not a retry
	}
	return b
}

// cutMethodHeader reads a RequestHeaderProto.
func cutMethodHeader(frame []byte) (protocol, method, rest []byte, err error) {
	var f fields
	rest, err = f.cut(frame, 1, 2)
	return f.bytes[2], f.bytes[1], rest, err
}

// appendMethodHeader writes a RequestHeaderProto. Every protocol is at version 1.
func appendMethodHeader(b []byte, protocol, method string) []byte {
	return appendInt(appendBytes(appendBytes(b, 1, method), 2, protocol), 3, 1)
}

// The codes of failures. Those from fatalUnknown up end the connection.
type errorCode = yarnpb.RpcResponseHeaderProto_RpcErrorCodeProto

const (
	callFailed   = yarnpb.RpcResponseHeaderProto_ERROR_APPLICATION
	fatalUnknown = yarnpb.RpcResponseHeaderProto_FATAL_UNKNOWN
	badHeader    = yarnpb.RpcResponseHeaderProto_FATAL_INVALID_RPC_HEADER
	badVersion   = yarnpb.RpcResponseHeaderProto_FATAL_VERSION_MISMATCH
	unauthorized = yarnpb.RpcResponseHeaderProto_FATAL_UNAUTHORIZED
)

// responseHeader is an RpcResponseHeaderProto. It leaves out the client's id
// and retry count, which no client needs back.
type responseHeader struct {
	call    int32
	failure *Error // nil for success
	code    errorCode
}

func (h responseHeader) fatal() bool { return h.failure != nil && h.code >= fatalUnknown }

func (h responseHeader) appendTo(b []byte) []byte {
	status := yarnpb.RpcResponseHeaderProto_SUCCESS
	if h.fatal() {
		status = yarnpb.RpcResponseHeaderProto_FATAL
	} else if h.failure != nil {
		status = yarnpb.RpcResponseHeaderProto_ERROR
	}
	b = appendInt(b, 1, uint64(uint32(h.call))) // unlike a request's, not zigzag
	b = appendInt(b, 2, uint64(status))
	b = appendInt(b, 3, version)
	if h.failure != nil {
		b = appendBytes(b, 4, string(h.failure.Class))
		b = appendBytes(b, 5, h.failure.Message)
		b = appendInt(b, 6, uint64(h.code))
	}
	return b
}

func cutResponseHeader(frame []byte) (h responseHeader, rest []byte, err error) {
	var f fields
	rest, err = f.cut(frame, 1, 2)
	h.call = int32(f.ints[1])
	if f.ints[2] != uint64(yarnpb.RpcResponseHeaderProto_SUCCESS) {
		h.failure = &Error{Class: cmp.Or(Class(f.bytes[4]), YarnException), Message: string(f.bytes[5])}
		h.code = callFailed
		if f.ints[2] == uint64(yarnpb.RpcResponseHeaderProto_FATAL) {
			h.code = fatalUnknown
		}
	}
	return h, rest, err
}
