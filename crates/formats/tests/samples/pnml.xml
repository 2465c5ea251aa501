<pnml><net id='n' type='P/T net'>
    <token id='Default'/><definition name='fast' expression='2.5'/>
    <place id='in tray'><initialMarking><value>Default,2</value></initialMarking><capacity><value>0</value></capacity></place>
    <place id='out'><initialMarking><value/></initialMarking><capacity><value>3</value></capacity></place>
    <transition id='slow'><rate><value>fast</value></rate><timed><value>true</value></timed>
      <infiniteServer><value>true</value></infiniteServer><priority><value>9</value></priority></transition>
    <transition id='now'><timed><value>false</value></timed><priority><value>1</value></priority></transition>
    <transition id='first'><timed><value>false</value></timed><priority><value>2</value></priority></transition>
    <arc id='a' source='in tray' target='slow'><inscription><value>Default,2,Red,0</value></inscription><arcpath x='1' y='1'/></arc>
    <arc id='a' source='in tray' target='slow'><inscription><value>Default,2,Red,0</value></inscription><arcpath x='1' y='1'/></arc>
    <arc id='b' source='out' target='now'><inscription><value/></inscription><type value='inhibitor'/></arc>
    <arc id='c' source='out' target='first'><inscription><value>Default,0</value></inscription><type value='inhibitor'/></arc>
</net></pnml>
