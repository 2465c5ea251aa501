<?xml version="1.0" encoding="ISO-8859-1"?>
<pnml>
  <net id="Net-One" type="P/T net">
    <token id="Default" enabled="true" red="0" green="0" blue="0"/>
    <place id="Waiting room">
      <graphics><position x="60.0" y="90.0"/></graphics>
      <name><value>Waiting room</value></name>
      <initialMarking><value>Default,2</value></initialMarking>
      <capacity><value>4</value></capacity>
    </place>
    <place id="Closed">
      <graphics><position x="210.0" y="210.0"/></graphics>
      <name><value>Closed</value></name>
      <initialMarking><value>Default,0</value></initialMarking>
      <capacity><value>0</value></capacity>
    </place>
    <transition id="Serve">
      <graphics><position x="210.0" y="90.0"/></graphics>
      <name><value>Serve</value></name>
      <rate><value>2.5</value></rate>
      <timed><value>true</value></timed>
    </transition>
    <arc id="Waiting room to Serve" source="Waiting room" target="Serve">
      <inscription><value>Default,1</value></inscription>
      <type value="normal"/>
    </arc>
    <arc id="Closed to Serve" source="Closed" target="Serve">
      <inscription/>
      <type value="inhibitor"/>
    </arc>
  </net>
</pnml>
