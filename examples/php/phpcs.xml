<?xml version="1.0"?>
<ruleset name="Example shop">
    <file>.</file>
    <arg name="extensions" value="php"/>
    <rule ref="PSR12">
        <!-- The two scripts keep their functions beside the lines that call them. -->
        <exclude name="PSR1.Files.SideEffects"/>
    </rule>
    <rule ref="Generic.PHP.RequireStrictTypes"/>
</ruleset>
