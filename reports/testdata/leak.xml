<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="13" failures="1" errors="0" skipped="2" time="1470.000">
  <testsuite name="agent-leak" tests="13" failures="1" errors="0" skipped="2" time="1470.000" timestamp="2026-03-02T09:30:00" hostname="node-1">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="complete" value="true"></property>
      <property name="provisional" value="false"></property>
      <property name="simulated" value="false"></property>
      <property name="rerun" value="gpusoak run agent-leak --seed 7 -- exporter --port 8000"></property>
    </properties>
    <testcase classname="gpusoak.leak" name="leak: exporter memory">
      <failure message="exporter memory grows 72 MiB/h (66 to 78), 24 KiB for each GPU process, and reaches its 512 MiB limit in 4h 36m." type="fail">exporter memory grows 72 MiB/h (66 to 78), 24 KiB for each GPU process, and reaches its 512 MiB limit in 4h 36m.&#xA;The growth is in anonymous memory.&#xA;It does not grow while idle or when scraped.&#xA;Next: Look for state that is kept for each PID after the process has gone.</failure>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: monitor children">
      <skipped message="accepted: fixed in the next release">monitor leaves a zombie behind every minute.</skipped>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: observer memory">
      <skipped message="inconclusive: observer memory is still warming up.">observer memory is still warming up.&#xA;Next: Run for 2h.</skipped>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: monitor memory">
      <system-out>monitor memory is steady at 64 MiB; growth over 655 KiB/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: exporter descriptors">
      <system-out>exporter fds is steady at 14; growth over 0.14/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: exporter threads">
      <system-out>exporter threads is steady at 9; growth over 0.09/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: exporter series">
      <system-out>exporter series is steady at 220; growth over 2.2/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.agent-alive" name="agent-alive: exporter">
      <system-out>exporter kept running.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: monitor descriptors">
      <system-out>monitor fds is steady at 14; growth over 0.14/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: monitor threads">
      <system-out>monitor threads is steady at 9; growth over 0.09/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: monitor series">
      <system-out>monitor series is steady at 220; growth over 2.2/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.agent-alive" name="agent-alive: monitor">
      <system-out>monitor kept running.</system-out>
    </testcase>
    <testcase classname="gpusoak.run-valid" name="run-valid: run">
      <system-out>The run finished and its load reached the GPU.</system-out>
    </testcase>
    <system-out>FAIL: 1 failed, 1 accepted, 1 advisory, 10 passed&#xA;Run: agent-leak, 24m 30s from 2026-03-02 09:30:00 UTC, seed 7, namespace runtime, gpusoak 0.1.0&#xA;Node: node-1, 1 × NVIDIA H100, driver 560.35.03, CUDA 12.6, Debian 12, kernel 6.8.0, 16 CPUs, 128 GiB RAM, cgroup v2&#xA;Load: 1,200 GPU processes, 6,000 scrapes, churn reached 4 to 4.2 processes/s</system-out>
  </testsuite>
</testsuites>
