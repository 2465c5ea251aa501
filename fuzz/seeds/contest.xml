<property-set><property><id>a</id><formula><all-paths><until><before><negation><is-fireable><transition>t</transition>
</is-fireable></negation></before><reach><conjunction><deadlock/><integer-le><integer-constant>1</integer-constant>
<tokens-count><place>p</place></tokens-count></integer-le></conjunction></reach></until></all-paths></formula></property>
<property><id>b</id><formula><place-bound><place>q</place></place-bound></formula></property></property-set>
