<?xml version="1.0"?>
<configuration>
  <!-- On several machines, name the manager's host. Listening beyond loopback
       needs Kerberos or the trust-network flag: see security.md. -->
  <property>
    <name>yarn.resourcemanager.hostname</name>
    <value>127.0.0.1</value>
  </property>

  <!-- Each agent offers the memory and cores of its own machine. -->
  <property>
    <name>yarn.nodemanager.resource.detect-hardware-capabilities</name>
    <value>true</value>
  </property>

  <property>
    <name>yarn.scheduler.minimum-allocation-mb</name>
    <value>256</value>
  </property>
  <property>
    <name>yarn.scheduler.maximum-allocation-mb</name>
    <value>65536</value>
  </property>
  <property>
    <name>yarn.scheduler.maximum-allocation-vcores</name>
    <value>32</value>
  </property>
</configuration>
