<?xml version="1.0"?>
<!--
  A streaming service keeps a fixed amount however the cluster grows. Batch work
  gets 60% of the rest, and development what remains, up to a fixed maximum.
-->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <!-- Allows absolute amounts, percentages and weights side by side. -->
  <property>
    <name>yarn.scheduler.capacity.legacy-queue-mode.enabled</name>
    <value>false</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.user-limit-factor</name>
    <value>-1</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>streaming,batch,default</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.streaming.capacity</name>
    <value>[memory=256Gi,vcores=64]</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.streaming.maximum-capacity</name>
    <value>[memory=384Gi,vcores=96]</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.batch.capacity</name>
    <value>60</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>1w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.maximum-capacity</name>
    <value>[memory=512Gi,vcores=128]</value>
  </property>
</configuration>
