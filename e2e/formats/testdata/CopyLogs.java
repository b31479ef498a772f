import java.io.DataInputStream;
import java.io.DataOutputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FSDataOutputStream;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.file.tfile.TFile;
import org.apache.hadoop.yarn.logaggregation.AggregatedLogFormat.LogKey;
import org.apache.hadoop.yarn.logaggregation.AggregatedLogFormat.LogReader;

/** For each codec args[i], prints what Hadoop reads in the aggregated log of that name, and writes it again as NAME.copy. */
public class CopyLogs {
  public static void main(String[] args) throws Exception {
    Configuration conf = new Configuration();
    FileSystem fs = FileSystem.getLocal(conf).getRawFileSystem();
    for (String codec : args) {
      Path path = new Path(codec);
      LogReader logs = new LogReader(conf, path);
      System.out.println(logs.getApplicationOwner() + " " + new java.util.TreeMap<>(logs.getApplicationAcls()));
      LogKey key = new LogKey();
      for (DataInputStream value; (value = logs.next(key)) != null; ) {
        String name = value.readUTF();
        System.out.println(key + " " + name.codePointAt(0) + " " + value.readUTF());
      }
      TFile.Reader reader = new TFile.Reader(fs.open(path), fs.getFileStatus(path).getLen(), conf);
      try (FSDataOutputStream out = fs.create(path.suffix(".copy")); TFile.Writer writer = new TFile.Writer(out, 1, codec, null, conf)) {
        for (TFile.Reader.Scanner records = reader.createScanner(); !records.atEnd(); records.advance()) {
          try (DataOutputStream k = writer.prepareAppendKey(-1)) {
            records.entry().getKeyStream().transferTo(k);
          }
          try (DataOutputStream v = writer.prepareAppendValue(-1)) {
            records.entry().getValueStream().transferTo(v);
          }
        }
      }
    }
  }
}
