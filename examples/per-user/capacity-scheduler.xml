<?xml version="1.0"?>
<!--
  Every user gets a queue of their own on first use. The queues share half of
  the cluster equally, and go away after five idle minutes.
-->
<configuration>
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>services,users</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.services.capacity</name>
    <value>1w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.services.user-limit-factor</name>
    <value>-1</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.users.capacity</name>
    <value>1w</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.enabled</name>
    <value>true</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.maximum-queue-depth</name>
    <value>1</value>
  </property>
  <!-- No user takes more than a quarter of the cluster, or runs more than five applications. -->
  <property>
    <name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.leaf-template.maximum-capacity</name>
    <value>25</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.users.auto-queue-creation-v2.leaf-template.max-parallel-apps</name>
    <value>5</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.queue-mappings</name>
    <value>u:%user:root.users.%user</value>
  </property>
</configuration>
