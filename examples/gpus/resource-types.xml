<?xml version="1.0"?>
<!--
  Declares the GPU as a resource, and allows up to eight in one container.
-->
<configuration>
  <property>
    <name>yarn.resource-types</name>
    <value>yarn.io/gpu</value>
  </property>
  <property>
    <name>yarn.resource-types.yarn.io/gpu.maximum-allocation</name>
    <value>8</value>
  </property>
</configuration>
