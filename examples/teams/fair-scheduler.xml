<?xml version="1.0"?>
<!-- Much the same teams for the Fair Scheduler, to try heddle convert on. -->
<allocations>
  <queue name="production">
    <weight>5</weight>
    <queue name="etl"><weight>7</weight></queue>
    <queue name="reports">
      <weight>3</weight>
      <maxResources>25% memory, 20% cpu</maxResources>
    </queue>
  </queue>
  <queue name="research" type="parent">
    <weight>3</weight>
    <maxResources>80%</maxResources>
    <maxChildResources>memory-mb=40.0%, vcores=20.0%</maxChildResources>
  </queue>
  <queue name="default">
    <weight>2</weight>
    <maxResources>524288 mb, 128 vcores</maxResources>
    <maxRunningApps>20</maxRunningApps>
  </queue>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="default" queue="research"/></rule>
  </queuePlacementPolicy>
</allocations>
