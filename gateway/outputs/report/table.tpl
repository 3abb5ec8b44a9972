% if table.caption:
<h3>{{t(table.caption)}} <small>{{of}}</small></h3>
% end
% if table.rows:
% grouped = any(column.group for column in table.columns)
<div class="table {{'short' if len(table.rows) < 12 else ''}}"><table>
<thead><tr>
% for group, columns in table.groups:
% if group:
<th class="group" colspan="{{len(columns)}}">{{t(group)}}</th>
% else:
% for column in columns:
<th class="{{column.look}}" rowspan="{{1 + grouped}}">{{t(column.label)}}</th>
% end
% end
% end
</tr>
% if grouped:
<tr>
% for column in table.columns:
% if column.group:
<th>{{t(column.label)}}</th>
% end
% end
</tr>
% end
</thead>
<tbody>
% for index, row in enumerate([*table.rows, *filter(None, [table.total])]):
<tr class="{{'total' if row is table.total else 'low' if index in table.marked else ''}}">\\
% for column, cell in zip(table.columns, row, strict=True):
<td class="{{column.look}}">{{t(cell)}}</td>\\
% end
</tr>
% end
</tbody>
</table></div>
% end
% if table.remark:
<p class="remark">{{t(table.remark)}}</p>
% end
