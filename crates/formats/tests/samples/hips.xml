<petrinet><page id="page0" name="a">
  <place id="id1" name="café" initialmarking="2" capacity="3" portdir="None"><location x="1" y="2"/></place>
  <place id="id2" name="q" initialmarking="0" capacity="0"/><transition id="id3" name="t"><size/></transition>
  <arc id="id4" source="id1" target="id3" weight="2" delay="0"><points><point x="1" y="1"/></points></arc>
  <arc id="id5" source="id3" target="id2" weight="1" delay="0"/></page></petrinet>
