<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="2" failures="1" errors="0" skipped="0" time="900.000">
  <testsuite name="ray" tests="2" failures="1" errors="0" skipped="0" time="900.000" timestamp="2026-03-02T09:30:00" hostname="node-1">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="complete" value="true"></property>
      <property name="provisional" value="false"></property>
      <property name="simulated" value="false"></property>
      <property name="rerun" value="gpusoak run ray --seed 7 -- exporter --port 8000"></property>
    </properties>
    <testcase classname="gpusoak.idle-holder" name="idle-holder: idle budget">
      <failure message="GPU memory held idle past the grace of 10 s comes to 0.775 GiB-h, over the budget of 0.5 GiB-h." type="fail">GPU memory held idle past the grace of 10 s comes to 0.775 GiB-h, over the budget of 0.5 GiB-h.&#xA;Next: Make each release its memory or exit between its tasks.</failure>
    </testcase>
    <testcase classname="gpusoak.idle-holder" name="idle-holder: job">
      <system-out>The job used the GPU, and left no idle process holding its memory.</system-out>
    </testcase>
    <system-out>FAIL: 1 failed, 1 passed&#xA;Run: ray, 15m from 2026-03-02 09:30:00 UTC, seed 7, namespace runtime, gpusoak 0.1.0&#xA;Node: node-1, 1 × NVIDIA H100, driver 560.35.03, CUDA 12.6, Debian 12, kernel 6.8.0, 16 CPUs, 128 GiB RAM, cgroup v2</system-out>
  </testsuite>
</testsuites>
