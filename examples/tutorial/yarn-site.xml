<?xml version="1.0"?>
<!--
  The cluster has GPUs, and its simulated nodes stay healthy on a nearly full disk.
-->
<configuration>
  <property>
    <name>yarn.resource-types</name>
    <value>yarn.io/gpu</value>
  </property>
  <property>
    <name>yarn.nodemanager.disk-health-checker.max-disk-utilization-per-disk-percentage</name>
    <value>100</value>
  </property>
</configuration>
