<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="8" failures="2" errors="0" skipped="0" time="3600.000">
  <testsuite name="watch" tests="8" failures="2" errors="0" skipped="0" time="3600.000" timestamp="2026-03-02T09:30:00" hostname="node-1">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="complete" value="true"></property>
      <property name="provisional" value="false"></property>
      <property name="simulated" value="false"></property>
      <property name="rerun" value="gpusoak run watch --seed 7 -- exporter --port 8000"></property>
    </properties>
    <testcase classname="gpusoak.leak" name="leak: server memory">
      <failure message="server leaks memory: 60 MiB/h." type="fail">server leaks memory: 60 MiB/h.&#xA;Next: Run it under gpusoak run agent-leak.</failure>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server GPU memory">
      <failure message="server leaks GPU memory: 800 MiB/h." type="fail">server leaks GPU memory: 800 MiB/h.&#xA;Next: Run it under gpusoak run agent-leak.</failure>
    </testcase>
    <testcase classname="gpusoak.agent-alive" name="agent-alive: server">
      <system-out>server kept running.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server descriptors">
      <system-out>server fds is steady at 140; growth over 1.4/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server mappings">
      <system-out>server mappings is steady at 140; growth over 1.4/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server CPU">
      <system-out>server cpu is steady at 0.4%; growth over 0.004%/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server scrape latency">
      <system-out>server scrape_latency is steady at 0.6 ms; growth over 0.006 ms/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: server disk files">
      <system-out>server has no budget for disk files.&#xA;Note: /var/log/server.log grows by 20 MiB/h.</system-out>
    </testcase>
    <system-out>FAIL: 2 failed, 6 passed&#xA;Run: watch, 1h from 2026-03-02 09:30:00 UTC, seed 7, namespace runtime, gpusoak 0.1.0&#xA;Node: node-1, 1 × NVIDIA H100, driver 560.35.03, CUDA 12.6, Debian 12, kernel 6.8.0, 16 CPUs, 128 GiB RAM, cgroup v2</system-out>
  </testsuite>
</testsuites>
