<!-- This file is here for set-ups that edit it. cassd does not read it. `nodetool setlogginglevel` changes the level. -->
<configuration>
  <root level="INFO"/>
</configuration>
