//go:build interop

// Package formats checks heddle's encodings against Hadoop's own classes.
package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/descriptorpb"

	"heddle/e2e/harness"
	"heddle/internal/hadoop/yarnpb"
)

var hadoopClasses = strings.Fields(`
	ipc.protobuf.RpcHeaderProtos ipc.protobuf.IpcConnectionContextProtos ipc.protobuf.ProtobufRpcEngine2Protos
	security.proto.SecurityProtos ha.proto.HAServiceProtocolProtos
	yarn.proto.YarnProtos yarn.proto.YarnServiceProtos yarn.proto.YarnSecurityTokenProtos
	yarn.proto.YarnServerCommonProtos yarn.proto.YarnServerCommonServiceProtos yarn.proto.YarnServerResourceManagerServiceProtos
	yarn.proto.ApplicationClientProtocol yarn.proto.ApplicationMasterProtocol yarn.proto.ContainerManagementProtocol
	yarn.proto.ResourceTracker yarn.proto.ResourceManagerAdministrationProtocol yarn.proto.YarnServerResourceManagerRecoveryProtos`)

// facts holds one line for each field, enum value and method.
type facts map[string]bool

func (f facts) addFile(file *descriptorpb.FileDescriptorProto) {
	f.add(file.MessageType, file.EnumType)
	for _, service := range file.Service {
		for _, m := range service.Method {
			f[fmt.Sprintf("%s.%s(%s) %s", service.GetName(), m.GetName(), short(m.GetInputType()), short(m.GetOutputType()))] = true
		}
	}
}

func (f facts) add(messages []*descriptorpb.DescriptorProto, enums []*descriptorpb.EnumDescriptorProto) {
	for _, message := range messages {
		f.add(message.NestedType, message.EnumType)
		for _, x := range message.Field {
			f[fmt.Sprintf("%s %s.%s = %d: %s %s, default %q, packed %t", x.GetLabel(), message.GetName(), x.GetName(), x.GetNumber(),
				x.GetType(), short(x.GetTypeName()), short(x.GetDefaultValue()), x.GetOptions().GetPacked())] = true
		}
	}
	for _, enum := range enums {
		for _, value := range enum.Value {
			f[fmt.Sprintf("%s.%s = %d", enum.GetName(), short(value.GetName()), value.GetNumber())] = true
		}
	}
}

// short drops the package, and the prefix that lets two of Hadoop's enums share ours.
func short(name string) string {
	return strings.TrimPrefix(name[strings.LastIndexByte(name, '.')+1:], "DECOMMISSION_")
}

func TestMessagesMatchHadoops(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	path := filepath.Join(c.Dir, "descriptors")
	c.Program("testdata/Descriptors.java", append([]string{path}, hadoopClasses...)...).OK()
	data, err := os.ReadFile(path)
	var set descriptorpb.FileDescriptorSet
	if err != nil || proto.Unmarshal(data, &set) != nil {
		t.Fatalf("cannot read Hadoop's descriptors: %v", err)
	}
	hadoop, ours := facts{}, facts{}
	for _, file := range set.File {
		hadoop.addFile(file)
	}
	protoregistry.GlobalFiles.RangeFilesByPackage(yarnpb.File_yarnpb_ids_proto.Package(), func(file protoreflect.FileDescriptor) bool {
		ours.addFile(protodesc.ToFileDescriptorProto(file))
		return true
	})
	for fact := range ours {
		if !hadoop[fact] {
			t.Errorf("Hadoop has no %s", fact)
		}
	}
	for fact := range hadoop {
		_, field, required := strings.Cut(fact, "LABEL_REQUIRED ")
		message, _, _ := strings.Cut(field, ".")
		if _, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("heddle.yarn." + message)); required && err == nil && !ours[fact] {
			t.Errorf("heddle lacks %s", fact)
		}
	}
	if len(ours) < 500 {
		t.Errorf("only %d fields, values and methods were compared", len(ours))
	}
}
