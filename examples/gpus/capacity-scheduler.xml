<?xml version="1.0"?>
<!--
  GPU machines form the partition "gpu". Training is guaranteed three quarters of
  it; notebooks may use at most 8 GPUs. Other work stays on the other machines.
-->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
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
    <value>default,training,notebooks</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>1w</value>
  </property>
  <!-- One space: no partition but the default one. -->
  <property>
    <name>yarn.scheduler.capacity.root.default.accessible-node-labels</name>
    <value> </value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.training.capacity</name>
    <value>0</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.training.default-node-label-expression</name>
    <value>gpu</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.training.accessible-node-labels.gpu.capacity</name>
    <value>75</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.notebooks.capacity</name>
    <value>0</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.notebooks.default-node-label-expression</name>
    <value>gpu</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.notebooks.accessible-node-labels.gpu.capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.notebooks.accessible-node-labels.gpu.maximum-capacity</name>
    <value>[memory=50%,vcores=50%,yarn.io/gpu=8]</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.notebooks.accessible-node-labels.gpu.maximum-am-resource-percent</name>
    <value>0.5</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.notebooks.maximum-application-lifetime</name>
    <value>43200</value>
  </property>
</configuration>
