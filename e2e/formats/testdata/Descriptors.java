import java.io.FileOutputStream;
import java.io.OutputStream;
import org.apache.hadoop.thirdparty.protobuf.DescriptorProtos.FileDescriptorSet;
import org.apache.hadoop.thirdparty.protobuf.Descriptors.FileDescriptor;

/** Writes to the file args[0] the protobuf descriptors of the generated classes named after it. */
public class Descriptors {
  public static void main(String[] args) throws Exception {
    FileDescriptorSet.Builder set = FileDescriptorSet.newBuilder();
    for (int i = 1; i < args.length; i++) {
      Object file = Class.forName("org.apache.hadoop." + args[i]).getMethod("getDescriptor").invoke(null);
      set.addFile(((FileDescriptor) file).toProto());
    }
    try (OutputStream out = new FileOutputStream(args[0])) {
      set.build().writeTo(out);
    }
  }
}
