<?xml version="1.0"?>
<!--
  Three teams share a cluster by percentage. Idle capacity is lent out, but
  ad hoc work never takes more than half of the cluster.
-->
<configuration>
  <!-- Count vcores as well as memory. -->
  <property>
    <name>yarn.scheduler.capacity.resource-calculator</name>
    <value>org.apache.hadoop.yarn.util.resource.DominantResourceCalculator</value>
  </property>
  <!-- Let one user fill a queue. The default, 1, stops them at its guarantee. -->
  <property>
    <name>yarn.scheduler.capacity.user-limit-factor</name>
    <value>-1</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.queues</name>
    <value>production,research,default</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.production.capacity</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.queues</name>
    <value>etl,reports</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.etl.capacity</name>
    <value>70</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.production.reports.capacity</name>
    <value>30</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.research.capacity</name>
    <value>30</value>
  </property>
  <!-- With four users or more, each is held to a quarter. -->
  <property>
    <name>yarn.scheduler.capacity.root.research.minimum-user-limit-percent</name>
    <value>25</value>
  </property>

  <property>
    <name>yarn.scheduler.capacity.root.default.capacity</name>
    <value>20</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.maximum-capacity</name>
    <value>50</value>
  </property>
  <property>
    <name>yarn.scheduler.capacity.root.default.ordering-policy</name>
    <value>fair</value>
  </property>

  <!-- Applications that name no queue go by their user's groups. -->
  <property>
    <name>yarn.scheduler.capacity.queue-mappings</name>
    <value>g:etl:root.production.etl,g:research:root.research</value>
  </property>
</configuration>
