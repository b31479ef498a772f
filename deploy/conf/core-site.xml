<?xml version="1.0"?>
<configuration>
  <!-- Where jobs stage their files. On several machines, name your HDFS. -->
  <property>
    <name>fs.defaultFS</name>
    <value>file:///</value>
  </property>
</configuration>
