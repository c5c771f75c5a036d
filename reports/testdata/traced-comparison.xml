<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="1" failures="1" errors="0" skipped="0">
  <testsuite name="comparison (simulated)" tests="1" failures="1" errors="0" skipped="0">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="simulated" value="true"></property>
    </properties>
    <testcase classname="gpusoak.simulated.leak-site" name="leak-site: exporter heap">
      <failure message="exporter leaks at 1 site that did not leak in the old run." type="fail">exporter leaks at 1 site that did not leak in the old run.&#xA;&#xA;exporter.c:97 (label): 584 KiB/h, 166 B per poll&#xA;&gt; label at /src/exporter/exporter.c:97&#xA;  poll_device at /src/exporter/exporter.c:200&#xA;  poll_all at /src/exporter/exporter.c:220&#xA;  tick at /src/exporter/exporter.c:240&#xA;  loop at /src/exporter/exporter.c:260&#xA;  serve at /src/exporter/exporter.c:280&#xA;  main at /src/exporter/exporter.c:300&#xA;  libc.so.6+0x2724a at /usr/lib/libc.so.6</failure>
    </testcase>
    <system-out>FAIL: 1 worse (simulated)&#xA;Simulated: Both runs used the simulated driver, which says nothing about a real GPU or driver.&#xA;Old: before: agent-leak, 10m from 2026-03-02 09:30:00 UTC, driver 560.35.03; 1 failed, 1 passed (simulated)&#xA;New: after: agent-leak, 10m from 2026-03-02 09:30:00 UTC, driver 560.35.03; 1 failed, 1 passed (simulated)</system-out>
  </testsuite>
</testsuites>
