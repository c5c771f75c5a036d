<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="16" failures="2" errors="0" skipped="1" time="95.000">
  <testsuite name="driver-check (simulated)" tests="16" failures="2" errors="0" skipped="1" time="95.000" timestamp="2026-03-02T09:30:00" hostname="node-1">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="complete" value="true"></property>
      <property name="provisional" value="false"></property>
      <property name="simulated" value="true"></property>
      <property name="rerun" value="gpusoak run driver-check --seed 7 -- exporter --port 8000"></property>
    </properties>
    <testcase classname="gpusoak.simulated.pid-namespace" name="pid-namespace: inside">
      <failure message="Inside the container, the process list gives container PIDs while utilization samples give host PIDs." type="fail">Inside the container, the process list gives container PIDs while utilization samples give host PIDs.&#xA;One worker is PID 324 in the list and 645400 in the samples.&#xA;Next: Upgrade the driver, or run the monitor in the host&#39;s PID namespace.</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.process-memory" name="process-memory: inside">
      <failure message="Inside the container, each worker is given the running sum of the workers before it." type="fail">Inside the container, each worker is given the running sum of the workers before it.&#xA;Next: Check for a preloaded GPU-sharing library.</failure>
    </testcase>
    <testcase classname="gpusoak.simulated.utilization" name="utilization: neighbour">
      <skipped message="inconclusive: The neighbouring container got no utilization samples.">The neighbouring container got no utilization samples.&#xA;Next: Run for at least 3m.</skipped>
    </testcase>
    <testcase classname="gpusoak.simulated.leak" name="leak: observer memory">
      <system-out>observer memory is steady at 30 MiB; growth over 307 KiB/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.pid-listed" name="pid-listed: host">
      <system-out>pid-listed holds from host.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.device-memory" name="device-memory: host">
      <system-out>device-memory holds from host.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.memory-release" name="memory-release: host">
      <system-out>memory-release holds from host.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.driver-health" name="driver-health: host">
      <system-out>driver-health holds from host.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.pid-listed" name="pid-listed: inside">
      <system-out>pid-listed holds from inside.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.device-memory" name="device-memory: inside">
      <system-out>device-memory holds from inside.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.memory-release" name="memory-release: inside">
      <system-out>memory-release holds from inside.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.driver-health" name="driver-health: inside">
      <system-out>driver-health holds from inside.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.pid-listed" name="pid-listed: neighbour">
      <system-out>pid-listed holds from neighbour.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.device-memory" name="device-memory: neighbour">
      <system-out>device-memory holds from neighbour.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.memory-release" name="memory-release: neighbour">
      <system-out>memory-release holds from neighbour.</system-out>
    </testcase>
    <testcase classname="gpusoak.simulated.driver-health" name="driver-health: neighbour">
      <system-out>driver-health holds from neighbour.</system-out>
    </testcase>
    <system-out>FAIL: 2 failed, 1 inconclusive, 13 passed (simulated)&#xA;Simulated: This run used the simulated driver, so it says nothing about a real GPU or driver.&#xA;Run: driver-check, 1m 35s from 2026-03-02 09:30:00 UTC, seed 7, namespace runtime, gpusoak 0.1.0&#xA;Node: node-1, 1 × NVIDIA H100, driver 560.35.03, CUDA 12.6, Debian 12, kernel 6.8.0, 16 CPUs, 128 GiB RAM, cgroup v2&#xA;Load: 64 GPU processes, 300 scrapes, churn reached 4.2 processes/s</system-out>
  </testsuite>
</testsuites>
