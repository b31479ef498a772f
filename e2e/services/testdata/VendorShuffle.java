/** Hadoop's own shuffle under another name, as vendors ship it. */
public class VendorShuffle extends org.apache.hadoop.mapred.ShuffleHandler {}
