<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="gpusoak" tests="4" failures="2" errors="0" skipped="0">
  <testsuite name="analysis of top.txt" tests="4" failures="2" errors="0" skipped="0">
    <properties>
      <property name="verdict" value="fail"></property>
      <property name="complete" value="true"></property>
      <property name="provisional" value="false"></property>
      <property name="simulated" value="false"></property>
    </properties>
    <testcase classname="gpusoak.leak" name="leak: exporter-01 memory in top.txt">
      <failure message="exporter-01 memory grows 584 KiB/h (492 to 676) and reaches its 512 MiB limit in 13 days." type="fail">exporter-01 memory grows 584 KiB/h (492 to 676) and reaches its 512 MiB limit in 13 days.&#xA;Next: Run gpusoak run agent-leak against it to find what drives the growth.</failure>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: exporter-03 memory in top.txt">
      <failure message="exporter-03 memory grows 584 KiB/h (492 to 676) and reaches its 512 MiB limit in 13 days." type="fail">exporter-03 memory grows 584 KiB/h (492 to 676) and reaches its 512 MiB limit in 13 days.&#xA;Next: Run gpusoak run agent-leak against it to find what drives the growth.</failure>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: engine-00 memory in top.txt">
      <system-out>engine-00 memory is steady at 150 MiB; growth over 20 KiB/h is ruled out.</system-out>
    </testcase>
    <testcase classname="gpusoak.leak" name="leak: engine-02 memory in top.txt">
      <system-out>engine-02 memory is steady at 150 MiB; growth over 20 KiB/h is ruled out.</system-out>
    </testcase>
    <system-out>FAIL: 2 failed, 2 passed</system-out>
  </testsuite>
</testsuites>
